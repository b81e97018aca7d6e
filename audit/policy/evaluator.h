/* Evaluates a policy over evidence, as a sink between the engine and the verifier's reporters. */
#ifndef AUDIT_POLICY_EVALUATOR_H
#define AUDIT_POLICY_EVALUATOR_H

#include "audit/policy/violations.h"
#include "audit/query/query.h"

struct evaluator_options {
	const struct engine_options *engine;
	/* engine_run(), or a function that calls it. */
	enum exit_status (*run_engine)(const struct engine_options *engine, struct sink *sinks);
	const struct filter *filter; /* selects the calls and logs that the policy applies to */
	int64_t now_us;              /* the reference time for max_age and waivers */
	struct sink *reporters;      /* receive all results, including the summary */
	notice_fn *on_notice; /* receives the reasons of waivers, and the evaluator's errors */
};

/* Verifies the evidence in options->engine, applies `policy` to it, and returns the exit status. */
enum exit_status evaluator_run(struct policy *policy, const struct evaluator_options *options);

#endif
