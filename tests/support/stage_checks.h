/* Assertions about a stage, which print the judge's own words when they fail. */
#ifndef CW_TESTS_SUPPORT_STAGE_CHECKS_H
#define CW_TESTS_SUPPORT_STAGE_CHECKS_H
#include "tests/support/stage.h"
#include "tests/support/test.h"

#define GPU_OOM "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 1.50 GiB."
#define PEER_LOST "RuntimeError: [pair.cc:534] Connection closed by peer [10.0.0.3]:41234"
#define NCCL_ERROR "RuntimeError: NCCL error: unhandled system error"

/* states and culprits are words with spaces between them: "waiting stuck", "gpu02" or "". */
#define assert_states(stage, states) stage_check_states((stage), (states), __FILE__, __LINE__)
#define assert_culprits(stage, names) stage_check_culprits((stage), (names), __FILE__, __LINE__)
#define assert_reason(actor, part) assert_contains(actor_status(actor)->reason, (part))
#define assert_verdict(stage, part) assert_contains(stage_verdict(stage)->text, (part))

void stage_check_states(struct stage *stage, const char *states, const char *file, int line);
void stage_check_culprits(struct stage *stage, const char *names, const char *file, int line);
#endif
