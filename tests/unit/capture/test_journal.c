/* Tests entry locations, log rotation and durability of the journal. */
#include "formats/archive/file_source.h"
#include "tests/unit/unit.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "capture/recorder/recorder.h"
#include "capture/transport/loop.h"
#include "formats/os/file.h"
#include "tests/unit/temp_directory.h"
#include "verify/engine/engine.h"

static time_t realtime_s = 1800000000;
static _Atomic time_t monotonic_offset_s;

/* Overrides libc's clock_gettime(), so that tests control the date and can advance time. */
int
clock_gettime(clockid_t clock, struct timespec *now)
{
	if (clock == CLOCK_REALTIME)
		*now = (struct timespec){.tv_sec = realtime_s};
	else if (syscall(SYS_clock_gettime, clock, now) == 0)
		now->tv_sec += monotonic_offset_s;
	return 0;
}

/* Simulated disk: the size of each file that would survive a power failure. */
static struct {
	pthread_mutex_t lock;
	struct map synced_sizes; /* by inode */
	uint64_t seed;
	size_t failure_period, thread_sync_count;
} disk = {PTHREAD_MUTEX_INITIALIZER, {.value_size = sizeof(off_t)}, 0, 0, 0};

static off_t *
get_synced_size(const struct stat *file)
{
	return map_put(&disk.synced_sizes,
	               (struct bytes){(const char *)&file->st_ino, sizeof(ino_t)}, nullptr);
}

/* Overrides libc's fdatasync(). Fails one call in disk.failure_period, or none if that is 0. */
int
fdatasync(int fd)
{
	struct stat file;

	fstat(fd, &file);
	usleep(200);
	pthread_mutex_lock(&disk.lock);
	bool should_fail =
	    disk.failure_period && random_below(&disk.seed, disk.failure_period) == 0;
	if (!should_fail)
		*get_synced_size(&file) = file.st_size;
	disk.thread_sync_count += gettid() != getpid();
	pthread_mutex_unlock(&disk.lock);
	errno = EIO;
	return should_fail ? -1 : 0;
}

struct appended_entry {
	const char *store;
	struct entry_location location;
	bool was_found;
};

static void
assert_entry_at_location(void *context, bool is_durable)
{
	struct appended_entry *appended = context;
	AUTO_FREE char *path = memory_printf("%s/%s", appended->store, appended->location.file);
	[[gnu::cleanup(buffer_free)]] struct buffer file = {};
	[[gnu::cleanup(arena_free)]] struct arena arena = {};
	struct entry entry;
	struct error err;

	assert_true(is_durable && file_read(path, MIB, &file, &err));
	assert_true(appended->location.offset + appended->location.len <= file.len);
	struct bytes line = bytes_skip(buffer_get_bytes(&file), appended->location.offset);
	line.len = appended->location.len;
	struct scanner scanner = scanner_create(line);
	assert_true(entry_read(&scanner, &arena, &entry, &err) && scanner_finish(&scanner));
	assert_true(entry.record.seq == appended->location.seq && entry_signature_is_valid(&entry));
	appended->was_found = true;
}

static void
append_event(struct journal *journal, struct appended_entry *appended)
{
	struct journal_log *log = journal_acquire_log(journal);

	journal_append_entry(log, &(struct record){.kind = KIND_EVENT, .action = BYTES("enable")},
	                     NO_BYTES, &appended->location);
	journal_release_log(log);
	journal_on_durable(journal, assert_entry_at_location, appended);
}

TEST(test_entry_locations_are_correct_across_daily_rotation)
{
	char store[] = "/tmp/ardyn-test-XXXXXX";
	struct appended_entry entries[] = {{.store = store}, {.store = store}, {.store = store}};
	struct signing_key *key = signing_key_generate();
	struct error err;
	struct event_base *base = loop_new(LOOP_MANY_SOCKETS, &err);

	assert_non_null(mkdtemp(store));
	struct journal *journal =
	    journal_open(base, &(struct journal_options){.store = store, .key = key}, &err);
	append_event(journal, &entries[0]);
	realtime_s += 86399 - realtime_s % 86400;
	append_event(journal, &entries[1]);
	realtime_s++;
	append_event(journal, &entries[2]);
	assert_false(entries[0].was_found);
	event_base_loop(base, EVLOOP_NONBLOCK);

	assert_true(entries[0].was_found && entries[1].was_found && entries[2].was_found);
	assert_string_equal(entries[0].location.file, entries[1].location.file);
	assert_memory_equal(entries[2].location.file, "20270116T000000Z-", 17);
	assert_int_equal(entries[2].location.seq, 1);
	assert_true(journal_close(journal, "end"));
	journal_free(journal);
	event_base_free(base);
	signing_key_free(key);
	temp_directory_remove(store);
}

constexpr size_t CLIENT_COUNT = 40;

struct workload {
	const char *store;
	struct recorder *recorder;
	size_t submitted_count, notified_count, failed_count, receipt_count;
	struct client {
		struct workload *workload;
		struct call *call;
		struct entry_location pending_location;
		size_t sequence; /* position in the callback order; 0 if no callback is pending */
	} clients[CLIENT_COUNT];
};

static void
assert_entry_synced(void *context, bool is_durable)
{
	struct client *client = context;
	struct workload *workload = client->workload;
	AUTO_FREE char *path =
	    memory_printf("%s/%s", workload->store, client->pending_location.file);
	struct stat file;

	assert_int_equal(client->sequence, ++workload->notified_count);
	assert_int_equal(stat(path, &file), 0);
	pthread_mutex_lock(&disk.lock);
	uint64_t synced_size = (uint64_t)*get_synced_size(&file);
	pthread_mutex_unlock(&disk.lock);
	assert_true(
	    !is_durable ||
	    (client->pending_location.len > 0 &&
	     client->pending_location.offset + client->pending_location.len <= synced_size));
	workload->failed_count += !is_durable;
	workload->receipt_count += is_durable && client->call;
	client->sequence = 0;
}

static void
begin_or_finish_call(struct workload *workload, struct client *client)
{
	struct record fields = {.server = BYTES("s"),
	                        .tool = BYTES("t"),
	                        .rpc_id = BYTES("1"),
	                        .transport = BYTES("stdio")};
	struct call_outcome outcome;

	if (client->call) {
		call_finish(client->call,
		            &(struct call_result){.no_reply_reason = NO_REPLY_NOT_SENT}, &outcome);
		client->call = nullptr;
	} else {
		client->call =
		    recorder_begin_call(workload->recorder, &fields,
		                        BYTES("{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"tools/"
		                              "call\",\"params\":{\"name\":\"t\"}}"));
	}
	client->workload = workload;
	client->pending_location =
	    client->call ? *call_get_location(client->call) : outcome.location;
	client->sequence = ++workload->submitted_count;
	recorder_on_durable(workload->recorder, assert_entry_synced, client);
}

/* Alternates high and low concurrency, so that both the loop and the writer thread write batches.
 */
static void
run_workload(struct workload *workload, struct event_base *base, uint64_t seed)
{
	for (size_t iteration = 0; iteration < 3000; iteration++) {
		struct client *client = &workload->clients[random_below(&seed, CLIENT_COUNT)];
		bool is_paused = iteration / 500 % 2 && client > workload->clients + 1;

		if (client->sequence)
			event_base_loop(base, EVLOOP_ONCE);
		else if (client->call || !is_paused)
			begin_or_finish_call(workload, client);
		monotonic_offset_s += iteration % 50 == 0;
	}
	journal_flush(recorder_get_journal(workload->recorder));
	for (struct client *client = workload->clients; client < workload->clients + CLIENT_COUNT;
	     client++)
		if (client->call)
			begin_or_finish_call(workload, client);
}

TEST(test_callbacks_report_success_only_after_sync)
{
	for (uint64_t seed = 0; seed < 4; seed++) {
		char store[] = "/tmp/ardyn-test-XXXXXX", *paths[] = {mkdtemp(store)};
		struct signing_key *key = signing_key_generate();
		struct journal_options options = {
		    .store = store, .key = key, .rotate_bytes = 100 * KIB};
		struct trust_store trust = {};
		struct error err;
		struct event_base *base = loop_new(LOOP_MANY_SOCKETS, &err);
		struct workload workload = {
		    .store = store,
		    .recorder = recorder_open(base, &options, MASK_KNOWN_ONLY, &err)};

		disk.seed = seed;
		disk.failure_period = seed % 2 ? 25 : 0;
		disk.thread_sync_count = 0;
		run_workload(&workload, base, seed);
		assert_true(recorder_close(workload.recorder, "end") || disk.failure_period);
		recorder_free(workload.recorder);
		assert_int_equal(workload.notified_count, workload.submitted_count);
		assert_int_equal(workload.failed_count > 0, disk.failure_period > 0);
		assert_true(disk.thread_sync_count > 0 && workload.receipt_count > 100);

		trust_store_add(&trust, signing_key_get_public_key(key), NO_BYTES);
		enum exit_status status = engine_run(
		    &(struct engine_options){
		        .input = {.open = source_open_files, .paths = paths, .path_count = 1},
		        .trust = &trust,
		        .min_receipts = workload.receipt_count,
		        .every_signature = true},
		    nullptr);
		assert_int_equal(status, 3); /* valid evidence, with calls that have no result */
		disk.failure_period = 0;
		map_clear(&disk.synced_sizes);
		trust_store_free(&trust);
		event_base_free(base);
		signing_key_free(key);
		temp_directory_remove(store);
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
	    cmocka_unit_test(test_entry_locations_are_correct_across_daily_rotation),
	    cmocka_unit_test(test_callbacks_report_success_only_after_sync),
	};

	program_init("test");
	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
