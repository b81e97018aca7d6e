/* The policy of the keys that signed the seeds of the ledger and note targets. */
#ifndef TESTS_FUZZ_LEDGER_POLICY_H
#define TESTS_FUZZ_LEDGER_POLICY_H

#define SEED_POLICY                                                                                \
	"log example.com/agents+0951ad6f+AW84TGZUZqjHQnGj/ZWeuIEx/NhYOQjqFkrCnIWgqrYs\n"           \
	"witness w1 "                                                                              \
	"witness.example/w1+c374a8d9+BGM8hRBsmi11KWM756MBKCspfKDTYtj+Owd2fOYXLs3j\n"               \
	"quorum w1\n"

#endif
