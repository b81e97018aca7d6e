/* Prints the microseconds of one libsodium signature check: the benchmarks' unit. */
#include <sodium.h>
#include <stdio.h>

#include "formats/base/timestamp.h"
#include "formats/os/clock.h"
#include "formats/os/log.h"

constexpr int ROUND_COUNT = 20;
constexpr int CHECKS_PER_ROUND = 200;

int
main(void)
{
	uint8_t key[crypto_sign_PUBLICKEYBYTES], secret[crypto_sign_SECRETKEYBYTES];
	uint8_t sig[crypto_sign_BYTES], record[512] = {};
	int64_t min_us = INT64_MAX;

	program_init("time_signature");
	crypto_sign_keypair(key, secret);
	crypto_sign_detached(sig, nullptr, record, sizeof(record), secret);
	/* Uses the fastest round, which makes every goal stated in this unit hardest to meet. */
	for (int round = 0; round < ROUND_COUNT; round++) {
		int64_t start_us = timestamp_get_monotonic();

		for (int i = 0; i < CHECKS_PER_ROUND; i++)
			if (crypto_sign_verify_detached(sig, record, sizeof(record), key) != 0)
				return 1;
		int64_t elapsed_us = timestamp_get_monotonic() - start_us;

		min_us = elapsed_us < min_us ? elapsed_us : min_us;
	}
	printf("%.3f\n", (double)min_us / CHECKS_PER_ROUND);
	return 0;
}
