#include "formats/schema/value.h"

#include "formats/base/utf8.h"
#include "formats/json/json_pointer.h"

struct tree_parser {
	struct scanner scanner;
	struct arena *arena;
	struct {
		struct json_node *items;
		size_t count, capacity;
	} pending_items; /* the parsed items of all unclosed containers */
	size_t remaining_values;
	const struct json_node *duplicate_member;
	bool has_exponent_overflow;
};

static struct bytes
decode_string(struct tree_parser *parser, struct span string)
{
	if (!string.escaped || !parser->scanner.saw_lone_surrogate)
		return span_decode_string(string, parser->arena);
	char *text = arena_alloc(parser->arena, string.raw.len);
	size_t len = 0;

	for (struct bytes rest = span_strip_quotes(string); rest.len > 0;)
		len += utf8_encode(text + len, span_next_code_point(&rest));
	return (struct bytes){text, len};
}

static int
compare_names(const void *a, const void *b)
{
	return bytes_compare(((const struct json_node *)a)->name,
	                     ((const struct json_node *)b)->name);
}

/* Moves the pending items from index `first` onwards into `container`, in the arena. */
static void
close_container(struct tree_parser *parser, struct json_node *container, size_t first)
{
	size_t count = container->count = parser->pending_items.count - first;

	container->items = nullptr;
	if (count == 0)
		return;
	container->items = arena_alloc(parser->arena, count * sizeof(struct json_node));
	memcpy(container->items, parser->pending_items.items + first,
	       count * sizeof(struct json_node));
	parser->pending_items.count = first;
	if (container->type != SPAN_OBJECT)
		return;
	qsort(container->items, count, sizeof(struct json_node), compare_names);
	for (size_t i = 1; i < count && !parser->duplicate_member; i++)
		if (bytes_equal(container->items[i - 1].name, container->items[i].name))
			parser->duplicate_member = &container->items[i];
}

static bool
parse_scalar(struct tree_parser *parser, struct json_node *out)
{
	struct span span;

	if (!scanner_read_value(&parser->scanner, &span))
		return false;
	if (span.type == SPAN_STRING)
		out->text = decode_string(parser, span);
	if (span.type == SPAN_NUMBER && !decimal_parse(span.raw, parser->arena, &out->number))
		parser->has_exponent_overflow = true;
	return true;
}

static bool
parse_value(struct tree_parser *parser, struct json_node *out)
{
	struct scanner *scanner = &parser->scanner;
	size_t first = parser->pending_items.count;
	struct span name = NO_SPAN;

	if (parser->remaining_values == 0)
		return false;
	parser->remaining_values--;
	out->type = scanner_peek(scanner);
	if (out->type < SPAN_ARRAY)
		return parse_scalar(parser, out);
	if (!scanner_enter(scanner))
		return false;
	while (out->type == SPAN_OBJECT ? scanner_next_member(scanner, &name)
	                                : scanner_next_element(scanner)) {
		struct json_node item = {.name = decode_string(parser, name)};

		if (!parse_value(parser, &item))
			return false;
		*LIST_APPEND(&parser->pending_items) = item;
	}
	close_container(parser, out, first);
	return scanner->error == SCAN_OK;
}

const struct json_node *
json_node_parse(struct bytes text, size_t max_values, struct arena *arena,
                struct buffer *error_pointer, struct error *err)
{
	struct tree_parser parser = {scanner_create(text), arena, .remaining_values = max_values};
	struct json_node *root = arena_alloc(arena, sizeof(*root));

	*root = (struct json_node){};
	bool is_complete = parse_value(&parser, root) && scanner_finish(&parser.scanner);

	free(parser.pending_items.items);
	if (parser.scanner.error != SCAN_OK)
		error_set(err, "not JSON: %s", scanner_describe_error(parser.scanner.error));
	else if (!is_complete)
		error_set(err, "more than %zu values", max_values);
	else if (parser.has_exponent_overflow)
		error_set(err, "a number's exponent exceeds 10^9");
	else if (parser.duplicate_member &&
	         json_node_append_pointer(root, parser.duplicate_member, error_pointer))
		error_set(err, "duplicate member name");
	else
		return root;
	return nullptr;
}

const struct json_node *
json_node_get_member(const struct json_node *object, struct bytes name)
{
	struct json_node key = {.name = name};

	if (object->type != SPAN_OBJECT || object->count == 0)
		return nullptr;
	return bsearch(&key, object->items, object->count, sizeof(key), compare_names);
}

int
json_node_compare_text(struct bytes a, struct bytes b, struct step_budget *budget)
{
	budget_consume(budget, (a.len < b.len ? a.len : b.len) / BYTES_PER_STEP);
	return bytes_compare(a, b);
}

int
json_node_compare(const struct json_node *a, const struct json_node *b, struct step_budget *budget)
{
	int order = 0;

	if (!budget_consume(budget, 1) || a->type != b->type)
		return (int)a->type - (int)b->type;
	if (a->type == SPAN_STRING)
		return json_node_compare_text(a->text, b->text, budget);
	if (a->type == SPAN_NUMBER) {
		budget_consume(budget, a->number.digits.len / BYTES_PER_STEP);
		return decimal_compare(&a->number, &b->number);
	}
	if (json_node_get_count(a) != json_node_get_count(b))
		return a->count < b->count ? -1 : 1;
	for (size_t i = 0; i < json_node_get_count(a) && order == 0; i++) {
		if (a->type == SPAN_OBJECT)
			order = json_node_compare_text(a->items[i].name, b->items[i].name, budget);
		if (order == 0)
			order = json_node_compare(&a->items[i], &b->items[i], budget);
	}
	return order;
}

static int
compare_node_pointers(const void *a, const void *b, void *budget)
{
	return json_node_compare(*(const struct json_node *const *)a,
	                         *(const struct json_node *const *)b, budget);
}

const struct json_node **
json_node_sort(const struct json_node *array, struct step_budget *budget)
{
	const struct json_node **sorted =
	    memory_realloc(nullptr, array->count + 1, sizeof(struct json_node *));

	for (size_t i = 0; i < array->count; i++)
		sorted[i] = &array->items[i];
	qsort_r(sorted, array->count, sizeof(struct json_node *), compare_node_pointers, budget);
	return sorted;
}

static void
append_pointer_segment(struct buffer *pointer, struct bytes name)
{
	[[gnu::cleanup(buffer_free)]] struct buffer valid_name = {};

	utf8_append_lossy(&valid_name, name);
	for (size_t i = 0; i < valid_name.len; i++) {
		if (valid_name.ptr[i] == '~' || valid_name.ptr[i] == '/')
			buffer_append_string(pointer, valid_name.ptr[i] == '~' ? "~0" : "~1");
		else
			buffer_append_char(pointer, valid_name.ptr[i]);
	}
}

/* Stores the node at each depth in `ancestors`. Returns the depth of `target`, or -1. */
static int
find_ancestors(const struct json_node *parent, const struct json_node *target,
               const struct json_node **ancestors, int depth)
{
	int target_depth = parent == target ? depth : -1;

	ancestors[depth] = parent;
	for (size_t i = 0; i < json_node_get_count(parent) && target_depth < 0; i++)
		target_depth = find_ancestors(&parent->items[i], target, ancestors, depth + 1);
	return target_depth;
}

bool
json_node_append_pointer(const struct json_node *root, const struct json_node *target,
                         struct buffer *pointer)
{
	const struct json_node *ancestors[JSON_MAX_DEPTH + 1];
	int depth = find_ancestors(root, target, ancestors, 0);

	for (int i = 0; i < depth; i++) {
		buffer_append_char(pointer, '/');
		if (ancestors[i]->type == SPAN_OBJECT)
			append_pointer_segment(pointer, ancestors[i + 1]->name);
		else
			buffer_append_uint(pointer,
			                   (uint64_t)(ancestors[i + 1] - ancestors[i]->items));
	}
	return depth >= 0;
}

const struct json_node *
json_node_follow_segment(const struct json_node *parent, struct bytes *pointer)
{
	[[gnu::cleanup(buffer_free)]] struct buffer name = {};
	uint64_t index = 0;
	struct bytes rest = bytes_skip(*pointer, 1), segment = BYTES("");

	bytes_split(&rest, '/', &segment);
	json_pointer_unescape(&name, segment);
	*pointer = bytes_skip(*pointer, 1 + segment.len);
	if (parent->type != SPAN_ARRAY)
		return json_node_get_member(parent, buffer_get_bytes(&name));
	if (!bytes_parse_uint(buffer_get_bytes(&name), UINT32_MAX, &index))
		return nullptr;
	return index < parent->count ? &parent->items[index] : nullptr;
}
