#include "tests/unit/unit.h"

#include "formats/base/memory.h"
#include "formats/mcp/message.h"
#include "formats/mcp/reply.h"

/* Concatenates the arguments, and replaces ' with ". The caller frees the result. */
static char *
build_json(const char *prefix, const char *text, const char *suffix)
{
	char *json = memory_printf("%s%s%s", prefix, text, suffix);

	for (char *cursor = json; (cursor = strchr(cursor, '\'')) != nullptr;)
		*cursor = '"';
	return json;
}

struct reply_case {
	const char *members;
	enum reply_class expected;
};

static void
assert_classes(const struct reply_case *cases, size_t count, const char *task, const char *id)
{
	for (size_t i = 0; i < count; i++) {
		char *text = build_json("{'jsonrpc':'2.0',", cases[i].members, "}");
		enum reply_class actual = reply_classify(
		    bytes_from_string(text), bytes_from_string(task), bytes_from_string(id));

		if (actual != cases[i].expected)
			fail_msg("%s is %s", text, reply_class_to_string(actual));
		free(text);
	}
}

TEST(test_reply_classifies_direct_replies)
{
	static const struct reply_case cases[] = {
	    {"'id':7,'result':{'content':[]}", REPLY_SUCCEEDED},
	    {"'id':70e-1,'error':null,'method':null,'result':{'content':[],'isError':null}",
	     REPLY_SUCCEEDED},
	    {"'\\u0069d':7,'result':{'structuredContent':false,'resultType':'complete'}",
	     REPLY_SUCCEEDED},
	    {"'id':7,'result':{'content':[{'a':1,'a':'\\ud800','b':1e999}],'task':{}}",
	     REPLY_SUCCEEDED},
	    {"'id':7,'result':{'content':[],'is\\u0045rror':true}", REPLY_TOOL_ERROR},
	    {"'id':7,'result':{'isError':true}", REPLY_TOOL_ERROR},
	    {"'id':7,'error':{'code':1},'result':null", REPLY_PROTOCOL_ERROR},
	    {"'id':null,'error':{}", REPLY_PROTOCOL_ERROR},
	    {"'id':7,'result':{'resultType':'input_required','isError':5}", REPLY_INPUT_REQUIRED},
	    {"'id':7,'result':{'resultType':'task','content':[]}", REPLY_TASK},
	    {"'id':7,'result':{'task':{},'content':null}", REPLY_TASK},
	    {"'id':8,'error':{}", REPLY_MALFORMED},
	    {"'id':'7','result':{'content':[]}", REPLY_MALFORMED},
	    {"'result':{'content':[]}", REPLY_MALFORMED},
	    {"'id':7", REPLY_MALFORMED},
	    {"'id':7,'error':{},'result':{'content':[]}", REPLY_MALFORMED},
	    {"'id':7,'method':'x','error':{}", REPLY_MALFORMED},
	    {"'id':7,'method':'x','result':{'content':[]}", REPLY_MALFORMED},
	    {"'id':7,'x':1,'\\u0078':2,'result':{'content':[]}", REPLY_MALFORMED},
	    {"'id':7,'result':{'content':[],'isError':null,'isError':false}", REPLY_MALFORMED},
	    {"'id':7,'result':[]", REPLY_MALFORMED},
	    {"'id':7,'result':{'content':[],'resultType':'later'}", REPLY_MALFORMED},
	    {"'id':7,'result':{'content':[],'isError':'false'}", REPLY_MALFORMED},
	    {"'id':7,'result':{'content':{},'structuredContent':1}", REPLY_MALFORMED},
	    {"'id':7,'result':{'structuredContent':null}", REPLY_MALFORMED},
	    {"'id':7,'result':{'content':[]}} {", REPLY_MALFORMED},
	};

	assert_classes(cases, COUNT_OF(cases), nullptr, "7");
	assert_int_equal(
	    reply_classify(BYTES("{\"jsonrpc\":2.0,\"error\":{}}"), NO_BYTES, BYTES("7")),
	    REPLY_MALFORMED);
}

TEST(test_reply_classifies_task_states)
{
	static const struct reply_case cases[] = {
	    {"'id':1,'result':{'taskId':'t','status':'completed','result':{'content':[]}}",
	     REPLY_SUCCEEDED},
	    {"'method':'n','params':{'taskId':'t','status':'completed','result':{'isError':true}}",
	     REPLY_TOOL_ERROR},
	    {"'id':1,'result':{'taskId':'t','status':'failed','error':{}}", REPLY_PROTOCOL_ERROR},
	    {"'id':1,'result':{'taskId':'t','status':'completed','content':[]}", REPLY_TASK},
	    {"'id':1,'result':{'taskId':'t','status':'working','result':{'content':[]}}",
	     REPLY_TASK},
	    {"'id':1,'result':{'taskId':'u','status':'completed','result':{'content':[]}}",
	     REPLY_MALFORMED},
	    {"'id':1,'result':{'taskId':'t','status':'completed','result':5}", REPLY_MALFORMED},
	    {"'id':1,'result':{'taskId':'t','status':'working','result':{'a':1,'a':1}}",
	     REPLY_MALFORMED},
	    {"'method':'n','params':{'taskId':'t','status':'failed','status':'working'}",
	     REPLY_MALFORMED},
	    {"'id':1,'method':'n','params':{'taskId':'t','status':'working'}", REPLY_MALFORMED},
	    {"'id':9,'result':{'content':[]}", REPLY_SUCCEEDED},
	    {"'id':1,'result':{'content':[]}", REPLY_MALFORMED},
	};

	assert_classes(cases, COUNT_OF(cases), "t", "9");
}

static bool
ids_equal(const char *a, const char *b)
{
	struct span id;

	assert_true(span_parse(bytes_from_string(a), &id, nullptr));
	return message_id_equals_token(id, bytes_from_string(b));
}

TEST(test_message_ids_compare_exactly)
{
	assert_true(ids_equal("9007199254740993", "9007199254740993"));
	assert_true(ids_equal("-0", "0.0"));
	assert_true(ids_equal("\"\\u0061\"", "\"a\""));
	assert_false(ids_equal("9007199254740993", "9007199254740992"));
	assert_false(ids_equal("9007199254740992", "9007199254740992.0"));
	assert_false(ids_equal("1.5", "1.50"));
	assert_false(ids_equal("\"\\ud800\"", "\"\\ufffd\""));
	assert_false(ids_equal("null", "null"));
	assert_false(ids_equal("1", "one"));
}

TEST(test_message_rejects_ambiguous_keys)
{
	static const struct {
		const char *text;
		enum message_error expected;
	} cases[] = {
	    {"{'id':1,'method':'m','params':{'name':'a','arguments':{'x':1,'X':2}}}", MESSAGE_OK},
	    {"{'id':1,'Method':'m'}", MESSAGE_WRONG_KEY_CASE},
	    {"{'params':{'NAME':'a'}}", MESSAGE_WRONG_KEY_CASE},
	    {"{'param\\u017f':{}}", MESSAGE_WRONG_KEY_CASE},
	    {"{'method':'a','method\\u0000':'b'}", MESSAGE_WRONG_KEY_CASE},
	    {"{'method':'a','METHOD':'b'}", MESSAGE_DUPLICATE_KEY},
	    {"{'params':{'é':1,'É':2}}", MESSAGE_DUPLICATE_KEY},
	    {"{'a':0,'b':0,'c':0,'d':0,'e':0,'f':0,'g':0,'h':0,'i':0,'j':0,'k':0,'l':0,'m':0,'A':"
	     "0}",
	     MESSAGE_DUPLICATE_KEY},
	    {"[]", MESSAGE_NOT_OBJECT},
	    {"{'id':1,'result':{", MESSAGE_NOT_JSON},
	};
	struct message message;

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		char *text = build_json("", cases[i].text, "");

		message_read(bytes_from_string(text), &message);
		if (message.parse_error != cases[i].expected)
			fail_msg("%s: %s", text, message_describe_error(message.parse_error));
		free(text);
	}
	/* The last case is truncated, but the id that precedes the error is still available. */
	assert_int_equal(message.id.type, SPAN_NUMBER);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
	    cmocka_unit_test(test_reply_classifies_direct_replies),
	    cmocka_unit_test(test_reply_classifies_task_states),
	    cmocka_unit_test(test_message_ids_compare_exactly),
	    cmocka_unit_test(test_message_rejects_ambiguous_keys),
	};

	program_init("test_mcp");
	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
