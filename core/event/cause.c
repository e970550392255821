#include "core/event/cause.h"

#include <stddef.h>

#define NAME(id, name, rank, is_fallout, words) [CAUSE_##id] = (name),
const char *const cause_names[CAUSE_COUNT] = {CAUSE_KINDS(NAME)};

#define FIELDS(id, name, rank, is_fallout, words)                                                  \
    [CAUSE_##id] = {CAUSE_RANK_##rank, (is_fallout), (words)},
const struct cause_kind cause_kinds[CAUSE_COUNT] = {CAUSE_KINDS(FIELDS)};
