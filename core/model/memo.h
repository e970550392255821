/* What the judge works out from a run's hundreds of settings, kept until they change. It only saves
 * time: emptied at any moment, it is filled again with the same. */
#ifndef CW_MODEL_MEMO_H
#define CW_MODEL_MEMO_H
#include "core/engines/settings/checks.h"

struct memo {
    uint64_t inputs; /* A hash of all that the rest was made from; 0 while it is empty. */
    int64_t node_rank;
    int64_t node_count;
    int64_t local_ranks; /* How many ranks it runs on its host. */
    bool pipelined;      /* Its ranks hold different layers, so their VRAM differs by nature. */
    const char *rendezvous;
    const char *engine_version;
    int port;         /* 0 unless the fleet file or the run states it. */
    bool args_dumped; /* They are from its log, not just its flags. */
    uint64_t args_hash;
    unsigned like_starts; /* Bit i: past_starts[i] is a good start of the same model. */
    unsigned same_starts; /* Those of them with no setting changed. */
    char **changes;
    size_t change_count;

    uint64_t check_inputs;
    struct check *checks;

    uint64_t drift_inputs;
    char *drift; /* How its arguments differ from those of its peers. */
};

struct memo *memo_new(void);
void memo_clear(struct memo *memo);
void memo_free(struct memo *memo); /* Accepts NULL. */
#endif
