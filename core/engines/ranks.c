/* How far each rank is, by the markers that every rank prints. */
#include "core/base/mem.h"
#include "core/engines/state.h"

enum { RANKS_MAX = 4096, STEPS_MAX = 256, RANK_LIMIT = 1 << 20 };

int ranks_of_line(const struct reading *reading, const struct line *line)
{
    const struct facts *facts = reading->facts;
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

static struct rank_place *find(const struct course *course, int rank)
{
    for (size_t i = 0; i < course->rank_count; i++)
        if (course->ranks[i].rank == rank)
            return &course->ranks[i];
    return NULL;
}

/* Keeps the ranks in ascending order. NULL when there are too many. */
static struct rank_place *place_of(struct course *course, int rank)
{
    struct rank_place *place = find(course, rank);
    if (place || course->rank_count == RANKS_MAX)
        return place;
    place = ARRAY_PUSH(course->ranks, course->rank_count);
    for (; place > course->ranks && place[-1].rank > rank; place--)
        place[0] = place[-1];
    *place = (struct rank_place){rank, 0, true};
    course->behind = mem_resize(course->behind, course->rank_count, sizeof *course->behind);
    return place;
}

/* Where every rank logs, one that has said nothing at all is behind too. It takes two that have
 * spoken to show that this log is not just one rank's. */
static void add_silent_ranks(struct reading *reading)
{
    struct course *course = &reading->course;
    const struct summary *summary = &reading->summary;
    int64_t nodes = summary_fact_int(summary, "nnodes");
    int64_t node = summary_fact_int(summary, "node_rank");
    if (course->has_gap || course->rank_count != 2 || course->ranks[0].rank < 0 || nodes < 1 ||
        node < 0 || node >= nodes ||
        !cJSON_IsTrue(profile_item(reading->profile, "every_rank_logs")))
        return;
    int64_t per_node = reading->facts->tp_size * reading->facts->pp_size / nodes;
    int64_t first = node * per_node;
    if (per_node > RANKS_MAX || course->ranks[0].rank < first ||
        course->ranks[1].rank >= first + per_node)
        return;
    for (int64_t rank = first; rank < first + per_node; rank++)
        place_of(course, (int)rank);
}

size_t ranks_pass(struct reading *reading, int rank, size_t rule)
{
    struct course *course = &reading->course;
    struct rank_place *place = place_of(course, rank);
    if (!place) {
        reading->summary.drops |= DROP_RANKS;
        return 0;
    }
    place->current = true;
    size_t step = (size_t)place->passed;
    if (step > 0 && course->steps[step - 1] == rule)
        return 0;
    while (step < course->step_count && course->steps[step] != rule)
        step++;
    if (step == STEPS_MAX) {
        reading->summary.drops |= DROP_PHASES;
        return 0;
    }
    if (step == course->step_count)
        *ARRAY_PUSH(course->steps, course->step_count) = (uint16_t)rule;
    place->passed = (int)step + 1;
    add_silent_ranks(reading);
    return step + 1;
}

bool ranks_is_behind(const struct reading *reading, int rank)
{
    const struct rank_place *place = rank < 0 ? NULL : find(&reading->course, rank);
    return place && place->current && (size_t)place->passed < reading->course.step_count;
}

bool ranks_all_passed(const struct reading *reading, size_t step)
{
    const struct course *course = &reading->course;
    for (size_t i = 0; i < course->rank_count; i++) {
        const struct rank_place *place = &course->ranks[i];
        if (place->rank >= 0 && place->current && (size_t)place->passed < step)
            return false;
    }
    return true;
}

void ranks_publish(struct reading *reading)
{
    const struct course *course = &reading->course;
    struct summary *summary = &reading->summary;
    summary->milestone = (int)course->step_count;
    summary->behind_ranks = course->behind;
    summary->behind_count = 0;
    if (reading->outcome != OUTCOME_STARTING)
        return;
    int foremost = 0;
    for (size_t i = 0; i < course->rank_count; i++)
        if (course->ranks[i].rank >= 0 && course->ranks[i].passed > foremost)
            foremost = course->ranks[i].passed;
    for (size_t i = 0; i < course->rank_count; i++) {
        const struct rank_place *place = &course->ranks[i];
        if (place->rank >= 0 && place->current && place->passed < foremost)
            course->behind[summary->behind_count++] = place->rank;
    }
}
