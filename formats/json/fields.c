#include "formats/json/fields.h"

static bool
is_allowed_key(struct bytes name, const char *allowed_keys)
{
	for (struct bytes rest = bytes_from_string(allowed_keys), key;
	     bytes_split(&rest, ',', &key);)
		if (bytes_equal(bytes_trim(key), name))
			return true;
	return false;
}

bool
fields_check_keys(json_t *object, const char *allowed_keys, struct error *err)
{
	if (!json_is_object(object))
		return FAIL(err, "must be an object; allowed keys: %s", allowed_keys);
	for (void *iterator = json_object_iter(object); iterator;
	     iterator = json_object_iter_next(object, iterator)) {
		struct bytes key = {json_object_iter_key(iterator),
		                    json_object_iter_key_len(iterator)};

		if (!is_allowed_key(key, allowed_keys))
			return FAIL(err, "unknown key \"%s\"; allowed keys: %s", key.ptr,
			            allowed_keys);
	}
	return true;
}

bool
fields_get_string(const json_t *object, const char *name, const char **out, struct error *err)
{
	const json_t *value = json_object_get(object, name);

	if (value && bytes_trim(jansson_get_bytes(value)).len == 0)
		return FAIL(err, "\"%s\" must be a non-empty string", name);
	if (value)
		*out = json_string_value(value);
	return true;
}

bool
fields_get_uint(const json_t *object, const char *name, uint64_t *out, struct error *err)
{
	const json_t *value = json_object_get(object, name);

	return !value || jansson_get_uint(value, out) ||
	       FAIL(err, "\"%s\" must be a non-negative integer, without quotes", name);
}

bool
fields_get_bool(const json_t *object, const char *name, bool *out, struct error *err)
{
	const json_t *value = json_object_get(object, name);

	if (value && !json_is_boolean(value))
		return FAIL(err, "\"%s\" must be true or false, without quotes", name);
	if (value)
		*out = json_is_true(value);
	return true;
}

bool
fields_get_bounded_uint(const json_t *object, const char *name, uint64_t min, uint64_t max,
                        uint64_t *out, struct error *err)
{
	const json_t *value = json_object_get(object, name);
	uint64_t number = (uint64_t)json_integer_value(value);

	if (!value)
		return true;
	bool is_number =
	    json_is_integer(value) || bytes_parse_uint(jansson_get_bytes(value), max, &number);

	if (!is_number || number < min || number > max)
		return FAIL(err, "%s must be a number from %llu to %llu", name,
		            (unsigned long long)min, (unsigned long long)max);
	*out = number;
	return true;
}

bool
fields_check_type(const json_t *object, const char *name, json_type type, struct error *err)
{
	const json_t *value = json_object_get(object, name);

	if (!value || json_is_null(value))
		return true;
	if (type == JSON_STRING)
		return json_is_string(value) || FAIL(err, "%s must be a string", name);
	return json_is_boolean(value) || FAIL(err, "%s must be true or false", name);
}

bool
fields_array_contains(const json_t *object, const char *name, const char *item)
{
	const json_t *array = json_object_get(object, name);

	for (size_t i = 0; i < json_array_size(array); i++)
		if (bytes_equal_string(jansson_get_bytes(json_array_get(array, i)), item))
			return true;
	return false;
}

bool
fields_for_each_item(const json_t *object, const char *name, parse_item_fn *parse_item,
                     void *context, struct error *err)
{
	const json_t *array = json_object_get(object, name);

	if (array && !json_is_array(array))
		return FAIL(err, "\"%s\" must be an array", name);
	for (size_t i = 0; i < json_array_size(array); i++) {
		if (!parse_item(json_array_get(array, i), context, err)) {
			error_add_prefix(err, "\"%s\", item %zu", name, i + 1);
			return false;
		}
	}
	return true;
}
