"""Validator behaviour beyond the official suite: failure paths, rejected schemas, numbers, patterns and budgets."""

import base64
import random
import re
from fractions import Fraction

import pytest

from support.schemas import RawJson, validate_cases, validate_instance

DRAFT7 = "http://json-schema.org/draft-07/schema#"


@pytest.mark.parametrize(
    "schema, instance, schema_path, instance_path, expected_reason",
    [
        ({"properties": {"path": {"type": "string"}}}, {"path": 1}, "/properties/path/type", "/path", "type string"),
        ({"type": ["string", "null"]}, 1, "/type", "", "string or null"),
        ({"required": ["a", "b"]}, {"a": 1}, "/required", "", '"b" is missing'),
        ({"additionalProperties": False}, {"a/b~": 1}, "/additionalProperties", "/a~1b~0", "not allowed"),
        ({"items": {"$ref": "#/$defs/n"}, "$defs": {"n": {"maximum": 3}}}, [1, 4], "/$defs/n/maximum", "/1", "large"),
        ({"anyOf": [{"type": "null"}, {"minimum": 2}]}, 1, "/anyOf", "", "none of"),
        ({"if": {"type": "null"}, "else": {"const": 2}}, 1, "/else/const", "", '"const" value'),
        ({"propertyNames": {"maxLength": 1}}, {"a": 1, "bb": 2}, "/propertyNames", "/bb", "name"),
        ({"dependencies": {"a": ["b"]}}, {"a": 1}, "/dependencies/a", "", '"b" is missing'),
        (True, RawJson('{"x":[{"a":1,"\\u0061":2}]}'), "", "/x/0/a", "duplicate member"),
        (True, RawJson("1e1000000001"), "", "", "exponent"),
        ({"not": {"pattern": "x"}}, RawJson('"\\ud800"'), "/not/pattern", "", "lone surrogate"),
        ({"const": "\ufffd"}, RawJson('"\\ud800"'), "/const", "", '"const" value'),
        ({"additionalProperties": False}, {"a\0b": 1}, "/additionalProperties", "/a\0b", "not allowed"),
    ],
)
def test_failure_reports_paths_and_reason(schema, instance, schema_path, instance_path, expected_reason):
    result = validate_instance(schema, instance)
    assert (result["valid"], result["schema_path"], result["instance_path"]) == (False, schema_path, instance_path)
    assert expected_reason in result["reason"]


@pytest.mark.parametrize(
    "schema, expected_error",
    [
        ([], "must be an object"),
        ({"$ref": "https://schemas.example/a.json"}, "/$ref: refers to another document"),
        ({"$ref": "#/$defs/missing"}, "/$ref: the JSON Pointer's target does not exist"),
        ({"$ref": "#missing"}, "anchor"),
        ({"$ref": "#"}, "itself"),
        ({"$defs": {"a": {"not": {"$ref": "#"}}}, "anyOf": [True, {"$ref": "#/$defs/a"}]}, "itself"),
        ({"$schema": "http://json-schema.org/draft-04/schema#"}, "/$schema: the dialect"),
        ({"$recursiveRef": "#"}, "2019-09"),
        ({"items": [{}]}, "draft-07"),
        ({"properties": {"a": {"type": "str"}}}, "/properties/a/type: must be"),
        ({"properties": {"a": {"required": True}}}, "/properties/a/required: must be"),
        ({"exclusiveMinimum": True}, "must be a number"),
        ({"maxLength": -1}, "non-negative integer"),
        ({"multipleOf": 0}, "greater than 0"),
        ({"multipleOf": 1234567890123456789}, "18 significant"),
        ({"$defs": {"a": {"$id": "x"}, "b": {"$id": "x"}}}, "same $id"),
        (RawJson('{"type":"string","type":"number"}'), "/type: duplicate member name"),
        ({"description": "x" * 2**20}, "larger than"),
        ({"enum": list(range(100000))}, "more than 100000 values"),
        ({"$id": "x" * 600}, "longer than"),
        ({"allOf": [{"pattern": f"(ab{i}){{500}}"} for i in range(400)]}, "too large"),
        (
            {
                "$ref": "#/$defs/0",
                "$defs": {str(i): {"$ref": f"#/$defs/{i + 1}"} for i in range(5000)} | {"5000": True},
            },
            "too deeply",
        ),
    ],
    ids=lambda value: str(value)[:40],
)
def test_unenforceable_schema_is_rejected(schema, expected_error):
    assert expected_error in validate_instance(schema)["refused"]


def test_unreachable_subschema_is_not_compiled():
    assert validate_instance({"$defs": {"unused": {"pattern": "(?i)a"}}})["valid"]


def test_reference_resolves_under_unknown_keyword():
    schema = {"$ref": "#/components/a%20b", "components": {"a b": {"type": "string"}}}
    assert [result["valid"] for result in validate_cases([(schema, ["a", 1])])] == [True, False]


def test_schema_keyword_selects_dialect():
    assert not validate_instance({"$schema": DRAFT7, "items": [{"type": "string"}]}, [1])["valid"]


@pytest.mark.parametrize(
    "pattern",
    [
        "(?i)a",
        "(?P<n>a)",
        "(?>a)",
        "a++",
        "a{,3}",
        r"(a)\1",
        r"\Aa",
        r"a\Z",
        r"\h",
        r"\Qa\E",
        "[[:alpha:]]",
        r"\p{Greek}",
        r"\p{Xan}",
        r"\ud800",
        "(*ACCEPT)",
        "(?<=a+)b",
        "(a",
        "a)",
        "[a",
        "[b-a]",
        "\\",
        "^*",
        "(" * 300,
    ],
    ids=lambda pattern: pattern[:12],
)
def test_non_portable_pattern_is_rejected(pattern):
    assert validate_instance({"pattern": pattern})["refused"].startswith("/pattern: the pattern")


@pytest.mark.parametrize(
    "pattern, matching_text, other_text",
    [
        ("^a$", "a", "a\n"),
        ("^.$", "\U0001f432", "\u2028"),
        ("^.$", "\x85", "\r"),
        (r"^[\S]$", "\x85", "\ufeff"),
        (r"^[^\W]$", "_", "é"),
        (r"^\v$", "\v", "\n"),
        ("^[^]$", "\n", ""),
        ("^[]?$", "", "]"),
        (r"^[\w-.]+$", "a-.", ","),
        (r"^[+-\d]+$", "+-1", ","),
        (r"^[\b]\0$", "\b\0", "b0"),
        (r"^\ud83d\udc32\u{1F432}$", "\U0001f432" * 2, "\U0001f432"),
        (r"^\p{Script=Greek}\P{Lu}\p{gc=Nd}$", "αa1", "αA1"),
        (r"^(?<year>\d{4})(?!0)\-{x}$", "2027-{x}", "2027-x"),
        (r"\bé", "aé", " é"),
        ("^a b#$", "a b#", "ab"),
    ],
)
def test_pattern_has_ecma_262_semantics(pattern, matching_text, other_text):
    assert [
        result.get("valid", result) for result in validate_cases([({"pattern": pattern}, [matching_text, other_text])])
    ] == [True, False]


def test_numeric_keywords_match_exact_arithmetic():
    rng = random.Random(6)

    def generate_number():
        integer_part = rng.choice(["0", "1", "3", "12", "100", "9007199254740993", "9007199254740992"])
        fraction = rng.choice(["", "", ".0", ".5", ".10", ".03"])
        return rng.choice(["", "", "-"]) + integer_part + fraction + rng.choice(["", "", "e1", "E-2", "e+400", "e-400"])

    predicates = {
        "minimum": lambda a, b: a >= b,
        "exclusiveMaximum": lambda a, b: a < b,
        "const": lambda a, b: a == b,
        "multipleOf": lambda a, b: a % b == 0,
    }
    cases, expected = [], []
    for keyword, predicate in list(predicates.items()) * 150:
        bound, values = generate_number(), [generate_number() for _ in range(20)]
        if keyword != "multipleOf" or Fraction(bound) > 0:
            cases.append((RawJson(f'{{"{keyword}":{bound}}}'), [RawJson(v) for v in values]))
            expected += [predicate(Fraction(v), Fraction(bound)) for v in values]
    assert [result["valid"] for result in validate_cases(cases)] == expected


def build_exponential_schema(levels):
    definitions = {str(i): {"allOf": [{"$ref": f"#/$defs/{i + 1}"}] * 2} for i in range(levels)}
    return {"$id": "doubling", "$ref": "#/$defs/0", "$defs": definitions | {str(levels): True}}


EXPENSIVE_CASES = {
    "exponential references": (build_exponential_schema(60), 1),
    "nested repeats": ({"pattern": "^(a+)+$"}, "a" * 60 + "!"),
    "unanchored search": ({"pattern": "[ab]*[cd]"}, "a" * 300000),
    "unanchored counted repeat": ({"pattern": "[ab]{60000}[cd]"}, ("a" * 59999 + "!") * 9),
    "deep backtracking stack": ({"pattern": "^(a|b)*$"}, "a" * 3000000),
    "repeated sorting": ({"allOf": [{"uniqueItems": True}] * 5000}, list(range(20000))),
    "repeated length counting": ({"allOf": [{"minLength": 999999}] * 20000}, "a" * 1000000),
    "dynamic reference cycle": ({"$id": "loop", "$dynamicAnchor": "a", "$dynamicRef": "#a"}, 1),
}


@pytest.mark.parametrize("name", EXPENSIVE_CASES)
@pytest.mark.parametrize(
    "wrap",
    [
        lambda schema: schema,
        lambda schema: {"not": schema},
        lambda schema: {"anyOf": [schema, True]},
        lambda schema: {"if": schema},
    ],
    ids=["plain", "not", "anyOf", "if"],
)
def test_exhausted_budget_fails_validation(name, wrap):
    schema, instance = EXPENSIVE_CASES[name]
    result = validate_instance(wrap(schema), instance)
    assert not result["valid"] and re.search("exceeds the (work|subschema nesting) limit", result["reason"])


def test_instance_over_value_limit_is_rejected():
    assert "more than 500000 values" in validate_instance(True, [0] * 500000)["reason"]


def build_nested_value(depth, leaf, wrap):
    return leaf if depth == 0 else wrap(build_nested_value(depth - 1, leaf, wrap))


def build_tree_schema(type_schemas):
    return {
        "oneOf": [
            {"properties": {"children": {"items": {"$ref": "#"}}, "type": type_schema}} for type_schema in type_schemas
        ]
    }


TREE_INSTANCE = build_nested_value(40, {"type": 1}, lambda child: {"children": [child], "type": 5})


@pytest.mark.parametrize(
    "schema, instance",
    [
        ({"uniqueItems": True, "items": {"type": "integer", "minimum": 0}}, list(range(200000))),
        ({"items": {"enum": list(range(20000))}}, list(range(20000))),
        (
            {"pattern": "^(?:[A-Za-z0-9+/]{4})*(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?$"},
            base64.b64encode(bytes(700000)).decode(),
        ),
        ({"pattern": "^[^<>]*$", "maxLength": 10**30}, "a" * 8000000),
        ({"anyOf": [{"type": "array", "items": {"$ref": "#"}}]}, RawJson("[" * 500 + "]" * 500)),
        (build_tree_schema({"const": n} for n in range(8)), TREE_INSTANCE),
        (build_tree_schema({"enum": [n, n + 8]} for n in range(8)), TREE_INSTANCE),
        ({"items": {"oneOf": [{"const": n, "title": "t"} for n in range(500)]}}, list(range(500)) * 20),
        (
            {
                "$defs": {"base": {"properties": {"object": {"const": "block"}}}},
                "items": {
                    "anyOf": [
                        {"allOf": [{"$ref": "#/$defs/base"}, {"properties": {"type": {"enum": [n]}}}]}
                        for n in range(200)
                    ]
                },
            },
            [{"object": "block", "type": 199}] * 5000,
        ),
    ],
    ids=["unique", "enum", "base64", "long text", "deep", "tree", "tree by enums", "titled enum", "many alternatives"],
)
def test_large_valid_instance_passes_within_budget(schema, instance):
    result = validate_instance(schema, instance)
    assert result["valid"], result


def test_discriminator_index_preserves_results():
    """A double `not` hides an alternative's discriminator, so that alternative bypasses the index."""
    rng = random.Random(9)
    values = [0, 1, 1.0, "a", "b", None, [], [1], {}]

    def generate_discriminator():
        return rng.choice(
            [
                {"const": rng.choice(values)},
                {"enum": rng.sample(values, rng.randint(0, 2))},
                {"$ref": "#/$defs/a"},
                {"type": "string"},
                True,
            ]
        )

    def generate_alternative():
        return rng.choice(
            [
                generate_discriminator,
                lambda: {"allOf": [generate_alternative(), generate_alternative()]},
                *4
                * [lambda: {"properties": {name: generate_discriminator() for name in rng.sample(["", "k", "t"], 2)}}],
            ]
        )()

    indexed_cases, unindexed_cases = [], []
    for keyword in ("anyOf", "oneOf") * 300:
        alternatives = [generate_alternative() for _ in range(rng.randint(1, 5))]
        instances = values + [
            {name: rng.choice(values) for name in rng.sample(["", "k", "t"], rng.randint(1, 3))} for _ in range(20)
        ]
        indexed_cases.append(({"$defs": {"a": {"const": "a"}}, keyword: alternatives}, instances))
        unindexed_cases.append(
            ({**indexed_cases[-1][0], keyword: [{"not": {"not": a}} for a in alternatives]}, instances)
        )
    actual = [result["valid"] for result in validate_cases(indexed_cases)]
    assert (
        actual == [result["valid"] for result in validate_cases(unindexed_cases)]
        and 0.2 < sum(actual) / len(actual) < 0.8
    )


@pytest.mark.parametrize("character", ["a", "é", "\U0001f432"])
def test_string_length_counts_code_points(character):
    texts = [character * count for count in range(30)]
    actual = validate_cases([({"minLength": 5, "maxLength": 6}, texts)])
    assert [len(text) for text, result in zip(texts, actual, strict=True) if result["valid"]] == [5, 6]
