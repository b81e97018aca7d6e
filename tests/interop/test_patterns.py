"""The schema validator's patterns against a real ECMA-262 engine."""

import json
import random

from support import run_process
from support.schemas import validate_cases

NODE_MATCH_SCRIPT = """
const cases = JSON.parse(require("fs").readFileSync(0, "utf8"));
console.log(JSON.stringify(cases.map(([pattern, texts]) => {
  // Sticky and from each code point, since V8 would also try the middle of a surrogate pair.
  const matches = (text) => new RegExp(`[^]*?(?:${pattern})`, "uy").test(text);
  return texts.map(matches);
})));
"""
CHARACTERS = "ab_1 -\n\r\x0b\x85\xa0éÉ٣\u2028\ufeff\U0001f432"
CLASS_ESCAPES = [r"\d", r"\D", r"\w", r"\W", r"\s", r"\S", r"\p{L}", r"\P{Lu}", r"\p{Nd}", r"\p{Script=Latin}"]
LITERALS = ["a", "b", "1", "é", r"\n", r"\v", r"\x20", r"\u2028", r"\u{1F432}", r"\cJ"]


def generate_atom(rng, depth):
    kind = rng.randrange(6 if depth else 4)
    if kind < 3:
        return rng.choice([LITERALS, CLASS_ESCAPES, ["."]][kind])
    if kind == 3:
        items = rng.sample(LITERALS + CLASS_ESCAPES + ["a-z", r"\-", r"\xa0-\uffff"], rng.randrange(4))
        return "[" + rng.choice(["", "^"]) + "".join(items) + "]"
    return rng.choice(["(", "(?:"]) + generate_expression(rng, depth - 1) + ")"


def generate_term(rng, depth):
    if rng.random() < 0.75:
        return generate_atom(rng, depth) + rng.choice(["", "", "", "*", "+", "?", "*?", "{2}", "{0,2}", "{1,}"])
    lookahead, lookbehind = (
        f"(?{rng.choice('=!')}{generate_atom(rng, depth)})",
        f"(?<{rng.choice('=!')}{generate_atom(rng, 0)})",
    )
    return rng.choice(["^", "$", "^", "$", r"\b", r"\B", lookahead, lookbehind])


def generate_expression(rng, depth):
    return "|".join(
        "".join(generate_term(rng, depth) for _ in range(rng.randint(1, 4))) for _ in range(rng.choice([1, 1, 2]))
    )


def test_pattern_results_match_node():
    rng = random.Random(262)
    cases = [
        (generate_expression(rng, 2), ["".join(rng.choices(CHARACTERS, k=rng.randrange(6))) for _ in range(20)])
        for _ in range(3000)
    ]
    expected = json.loads(run_process("node", "-e", NODE_MATCH_SCRIPT, input=json.dumps(cases).encode()).stdout)
    results = iter(validate_cases([({"pattern": pattern}, texts) for pattern, texts in cases]))
    limit_exceeded_count = 0
    for (pattern, texts), matches in zip(cases, expected, strict=True):
        for text, match in zip(texts, matches, strict=True):
            result = next(results)
            limit_exceeded_count += (exceeded_limit := "work limit" in result.get("reason", ""))
            assert result.get("valid") == (match and not exceeded_limit), (pattern, text, result)
    assert limit_exceeded_count < 20
