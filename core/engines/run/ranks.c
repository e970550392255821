/* How far each rank is, by the markers that every rank prints. */
#include <stdio.h>
#include <string.h>

#include "core/base/mem.h"
#include "core/engines/run/state.h"

enum { RANKS_MAX = 4096, STEPS_MAX = 256, RANK_LIMIT = 1 << 20, ADDRESSES_BYTES = 4096 };

int ranks_of_line(const struct log_parser *parser, const struct line *line)
{
    const struct facts *facts = parser->facts;
    int64_t rank = line_number(line, GROUP_RANK);
    int64_t stage = line_number(line, GROUP_STAGE);
    int64_t replica = line_number(line, GROUP_REPLICA);
    if (!is_known(rank) && !is_known(stage) && !is_known(replica))
        return -1;
    int64_t group = is_known(stage) ? stage : 0;
    if (is_known(replica) && !(facts->replicas_share_ranks && is_known(rank)))
        group += replica * facts->pp_size;
    rank = group * facts->tp_size + (is_known(rank) ? rank : 0);
    return rank < RANK_LIMIT ? (int)rank : -1;
}

static struct rank_place *find(const struct phase_tracker *phases, int rank)
{
    for (size_t i = 0; i < phases->rank_count; i++)
        if (phases->ranks[i].rank == rank)
            return &phases->ranks[i];
    return NULL;
}

/* Keeps the ranks in ascending order. NULL when there are too many. */
static struct rank_place *place_of(struct phase_tracker *phases, int rank)
{
    struct rank_place *place = find(phases, rank);
    if (place || phases->rank_count == RANKS_MAX)
        return place;
    place = ARRAY_PUSH(phases->ranks, phases->rank_count);
    for (; place > phases->ranks && place[-1].rank > rank; place--)
        place[0] = place[-1];
    *place = (struct rank_place){rank, 0, true};
    phases->behind = mem_resize(phases->behind, phases->rank_count, sizeof *phases->behind);
    return place;
}

/* Where every rank logs, one that has said nothing at all is behind too. It takes two that have
 * spoken to show that this log is not just one rank's. */
static void add_silent_ranks(struct log_parser *parser)
{
    struct phase_tracker *phases = &parser->phases;
    const struct summary *summary = &parser->summary;
    int64_t nodes = summary_fact_int(summary, "nnodes");
    int64_t node = summary_fact_int(summary, "node_rank");
    if (phases->has_gap || phases->rank_count != 2 || phases->ranks[0].rank < 0 || nodes < 1 ||
        node < 0 || node >= nodes ||
        !cJSON_IsTrue(profile_item(parser->profile, "every_rank_logs")))
        return;
    int64_t per_node = parser->facts->tp_size * parser->facts->pp_size / nodes;
    int64_t first = node * per_node;
    if (per_node > RANKS_MAX || phases->ranks[0].rank < first ||
        phases->ranks[1].rank >= first + per_node)
        return;
    for (int64_t rank = first; rank < first + per_node; rank++)
        place_of(phases, (int)rank);
}

size_t ranks_pass(struct log_parser *parser, int rank, size_t rule)
{
    struct phase_tracker *phases = &parser->phases;
    struct rank_place *place = place_of(phases, rank);
    if (!place) {
        parser->summary.drops |= DROP_RANKS;
        return 0;
    }
    place->current = true;
    size_t step = (size_t)place->passed;
    if (step > 0 && phases->steps[step - 1] == rule)
        return 0;
    while (step < phases->step_count && phases->steps[step] != rule)
        step++;
    if (step == STEPS_MAX) {
        parser->summary.drops |= DROP_PHASES;
        return 0;
    }
    if (step == phases->step_count)
        *ARRAY_PUSH(phases->steps, phases->step_count) = (uint16_t)rule;
    place->passed = (int)step + 1;
    add_silent_ranks(parser);
    return step + 1;
}

bool ranks_is_behind(const struct log_parser *parser, int rank)
{
    const struct rank_place *place = rank < 0 ? NULL : find(&parser->phases, rank);
    return place && place->current && (size_t)place->passed < parser->phases.step_count;
}

bool ranks_all_passed(const struct log_parser *parser, size_t step)
{
    const struct phase_tracker *phases = &parser->phases;
    for (size_t i = 0; i < phases->rank_count; i++) {
        const struct rank_place *place = &phases->ranks[i];
        if (place->rank >= 0 && place->current && (size_t)place->passed < step)
            return false;
    }
    return true;
}

/* Ray's prefix ends in ", ip=ADDRESS)" for a rank on another host. */
void ranks_note_address(struct log_parser *parser, const struct line *line)
{
    static const char key[] = ", ip=";
    struct strbuf *addresses = &parser->phases.rank_addresses;
    const char *from = memmem(line->text, (size_t)(line->body - line->text), key, strlen(key));
    const char *end = from ? memchr(from, ')', (size_t)(line->body - from)) : NULL;
    if (!end || addresses->length > ADDRESSES_BYTES)
        return;
    from += strlen(key);
    char word[64];
    snprintf(word, sizeof word, " %.*s ", (int)(end - from), from);
    if (!strstr(strbuf_text(addresses), word))
        strbuf_puts(addresses, word);
    parser->summary.rank_addresses = addresses->data;
}

void ranks_publish(struct log_parser *parser)
{
    const struct phase_tracker *phases = &parser->phases;
    struct summary *summary = &parser->summary;
    summary->milestone = (int)phases->step_count;
    summary->behind_ranks = phases->behind;
    summary->behind_count = 0;
    summary->rank_addresses = phases->rank_addresses.data;
    if (parser->outcome != OUTCOME_STARTING)
        return;
    int foremost = 0;
    for (size_t i = 0; i < phases->rank_count; i++)
        if (phases->ranks[i].rank >= 0 && phases->ranks[i].passed > foremost)
            foremost = phases->ranks[i].passed;
    for (size_t i = 0; i < phases->rank_count; i++) {
        const struct rank_place *place = &phases->ranks[i];
        if (place->rank >= 0 && place->current && place->passed < foremost)
            phases->behind[summary->behind_count++] = place->rank;
    }
}
