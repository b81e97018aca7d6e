#include "verify/cli/parallel_executor.h"

#include <pthread.h>
#include <sched.h>

#include "formats/os/huge_pages.h"
#include "verify/engine/check.h"
#include "verify/engine/split.h"

/* Reading and delivery are serial, so more threads than this would be idle. */
constexpr unsigned DEFAULT_THREADS_MAX = 16;
/* Reading pauses while undelivered units total this size. It also bounds the reused buffers. */
constexpr size_t IN_FLIGHT_MAX_BYTES = 64 * MIB;
/* The deepest JSON needs a tenth of this. The default size would count against RLIMIT_AS. */
constexpr size_t THREAD_STACK_BYTES = 2 * MIB;

struct slot {
	struct work_unit unit;
	uint64_t sequence_number; /* index of the unit in the input */
	size_t capacity;
	enum {
		SLOT_FREE,
		SLOT_BUSY,
		SLOT_CHECKED,
	} state;
};

/*
 * Threads have no fixed roles. A thread reads a unit when no other is reading, and checks it while
 * it is still in the CPU cache. Any thread delivers the next unit in order once it is checked.
 */
struct parallel_executor {
	const struct engine_options *options;
	deliver_fn *deliver_unit;
	void *context;
	struct splitter *splitter;

	pthread_mutex_t lock;
	pthread_cond_t state_changed;
	struct slot *slots;
	size_t slot_count, in_flight_bytes;
	uint64_t read_count, delivered_count;
	bool is_reading, is_delivering, input_has_ended;
	pthread_t threads[ENGINE_MAX_THREADS];
	unsigned thread_count, max_threads;
};

static void *run_worker(void *context);

/*
 * Called only when a second unit exists, so small inputs start no thread. If pthread_create()
 * fails, the run continues with fewer threads.
 */
static void
add_thread(struct parallel_executor *executor)
{
	pthread_attr_t attributes;

	if (executor->thread_count + 1 >= executor->max_threads ||
	    pthread_attr_init(&attributes) != 0)
		return;
	pthread_attr_setstacksize(&attributes, THREAD_STACK_BYTES);
	if (pthread_create(&executor->threads[executor->thread_count], &attributes, run_worker,
	                   executor) == 0)
		executor->thread_count++;
	pthread_attr_destroy(&attributes);
}

static struct slot *
find_deliverable_slot(const struct parallel_executor *executor)
{
	for (size_t i = 0; i < executor->slot_count && !executor->is_delivering; i++)
		if (executor->slots[i].state == SLOT_CHECKED &&
		    executor->slots[i].sequence_number == executor->delivered_count)
			return &executor->slots[i];
	return nullptr;
}

/* Prefers the largest buffer, so that large entries grow as few buffers as possible. */
static struct slot *
find_free_slot(const struct parallel_executor *executor)
{
	struct slot *largest = nullptr;

	if (executor->is_reading || executor->input_has_ended ||
	    executor->in_flight_bytes >= IN_FLIGHT_MAX_BYTES)
		return nullptr;
	for (struct slot *slot = executor->slots; slot < executor->slots + executor->slot_count;
	     slot++)
		if (slot->state == SLOT_FREE && (!largest || slot->capacity > largest->capacity))
			largest = slot;
	return largest;
}

static size_t
get_free_capacity(const struct parallel_executor *executor)
{
	size_t total = 0;

	for (size_t i = 0; i < executor->slot_count; i++)
		total += executor->slots[i].state == SLOT_FREE ? executor->slots[i].capacity : 0;
	return total;
}

/* Called with executor->lock held; releases it during the callback. */
static void
deliver_slot(struct parallel_executor *executor, struct slot *slot)
{
	executor->is_delivering = true;
	pthread_mutex_unlock(&executor->lock);
	executor->deliver_unit(&slot->unit, executor->context);
	pthread_mutex_lock(&executor->lock);

	executor->in_flight_bytes -= slot->unit.text.len;
	slot->capacity = slot->unit.text.capacity;
	work_unit_reset(&slot->unit);
	if (get_free_capacity(executor) + slot->capacity >
	    IN_FLIGHT_MAX_BYTES + IN_FLIGHT_MAX_BYTES / 4) {
		work_unit_free(&slot->unit);
		slot->capacity = 0;
	}
	slot->state = SLOT_FREE;
	executor->delivered_count++;
	executor->is_delivering = false;
	pthread_cond_broadcast(&executor->state_changed);
}

/* Called with executor->lock held; releases it while reading and checking. */
static void
read_and_check_unit(struct parallel_executor *executor, struct slot *slot)
{
	executor->is_reading = true;
	slot->state = SLOT_BUSY;
	slot->sequence_number = executor->read_count++;
	pthread_mutex_unlock(&executor->lock);
	bool has_more = splitter_fill_unit(executor->splitter, &slot->unit);

	pthread_mutex_lock(&executor->lock);
	executor->is_reading = false;
	executor->input_has_ended = !has_more;
	executor->in_flight_bytes += slot->unit.text.len;
	if (has_more)
		add_thread(executor);
	pthread_cond_signal(&executor->state_changed);
	pthread_mutex_unlock(&executor->lock);
	check_work_unit(&slot->unit, executor->options);

	pthread_mutex_lock(&executor->lock);
	slot->state = SLOT_CHECKED;
}

static void *
run_worker(void *context)
{
	struct parallel_executor *executor = context;

	pthread_mutex_lock(&executor->lock);
	while (!executor->input_has_ended || executor->delivered_count < executor->read_count) {
		struct slot *checked_slot = find_deliverable_slot(executor);
		struct slot *free_slot = find_free_slot(executor);

		if (checked_slot)
			deliver_slot(executor, checked_slot);
		else if (free_slot)
			read_and_check_unit(executor, free_slot);
		else
			pthread_cond_wait(&executor->state_changed, &executor->lock);
	}
	pthread_mutex_unlock(&executor->lock);
	return nullptr;
}

static unsigned
get_thread_limit(unsigned requested)
{
	cpu_set_t processors;

	if (requested > 0)
		return requested < ENGINE_MAX_THREADS ? requested : ENGINE_MAX_THREADS;
	if (sched_getaffinity(0, sizeof(processors), &processors) != 0)
		return DEFAULT_THREADS_MAX; /* more processors than a cpu_set_t can represent */
	unsigned count = (unsigned)CPU_COUNT(&processors);

	return count < DEFAULT_THREADS_MAX ? count : DEFAULT_THREADS_MAX;
}

void
parallel_executor_run(const struct engine_options *options, struct splitter *splitter,
                      deliver_fn *deliver_unit, void *context)
{
	struct parallel_executor executor = {
	    .options = options,
	    .deliver_unit = deliver_unit,
	    .context = context,
	    .splitter = splitter,
	    .lock = PTHREAD_MUTEX_INITIALIZER,
	    .state_changed = PTHREAD_COND_INITIALIZER,
	    .max_threads = get_thread_limit(options->thread_count),
	};

	splitter->on_buffer_grown = memory_advise_huge_pages;
	/* Extra slots let the other threads continue while one is slow with an earlier unit. */
	executor.slot_count = executor.max_threads + 4;
	executor.slots = memory_calloc(executor.slot_count * sizeof(*executor.slots));
	run_worker(&executor);
	for (unsigned i = 0; i < executor.thread_count; i++)
		pthread_join(executor.threads[i], nullptr);
	for (size_t i = 0; i < executor.slot_count; i++)
		work_unit_free(&executor.slots[i].unit);
	free(executor.slots);
}
