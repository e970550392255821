#include "core/judge/service/service_analysis.h"

#include <string.h>

#include "core/base/hash.h"
#include "core/base/mem.h"
#include "core/base/text.h"

enum { CHANGES_MAX = 12, VALUE_SHOWN_BYTES = 60 };

uint64_t settings_hash(uint64_t hash, const char *text, size_t length)
{
    return hash_mix(hash_bytes(hash, text, length), length);
}

/* The arguments that do not differ by nature. Unpacking one is slow, so it is done once. */
struct common_args {
    struct setting *items;
    size_t count;
};

static struct common_args unpack_args(const struct summary *summary)
{
    struct common_args args = {0};
    for (size_t i = 0; i < summary->arg_count; i++) {
        struct setting arg = summary_arg(summary, i);
        if (!arg.per_node)
            *ARRAY_PUSH(args.items, args.count) = arg;
    }
    return args;
}

static uint64_t hash_args(struct common_args args)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < args.count; i++) {
        const struct setting *arg = &args.items[i];
        sum += settings_hash(settings_hash(0, arg->key, strlen(arg->key)), arg->value,
                             strlen(arg->value));
    }
    return sum;
}

static const char *fact_text(const struct summary *summary, const char *key)
{
    const struct setting *fact = summary_fact(summary, key);
    return fact && fact->type != VALUE_NULL && *fact->value ? fact->value : NULL;
}

static int64_t fact_size(const struct summary *summary, const char *key, int64_t least)
{
    int64_t size = summary_fact_int(summary, key);
    return size >= least && size <= UINT16_MAX ? size : UNKNOWN;
}

static int64_t arg_size(const struct summary *summary, const char *key)
{
    const char *value = summary_arg_or_flag(summary, key);
    int64_t size = value ? text_to_int(value) : UNKNOWN;
    return size >= 0 && size <= UINT16_MAX ? size : UNKNOWN;
}

/* With data parallelism there is no count of nodes: each states how many of the ranks are its own.
 * Under Ray the head starts the other ranks itself. */
static struct rank_range read_ranks(const struct memo *memo, const struct summary *summary)
{
    if (memo->node_count > 1)
        return (struct rank_range){memo->node_rank, is_known(memo->node_rank), memo->node_count,
                                   false};

    int64_t total = fact_size(summary, "dp_size", 2);
    int64_t count = arg_size(summary, "data_parallel_size_local");
    if (!is_known(total) || !is_known(count) || (count >= total && !summary->headless) ||
        is_known(arg_size(summary, "data_parallel_rank")) ||
        text_equal(summary_arg_or_flag(summary, "data_parallel_backend"), "ray"))
        return (struct rank_range){0};
    return (struct rank_range){later_of(arg_size(summary, "data_parallel_start_rank"), 0), count,
                               total, true};
}

static void read_shape(struct memo *memo, const struct service *service)
{
    const struct summary *summary = service->run->summary;
    int64_t tp_size = fact_size(summary, "tp_size", 1);
    int64_t pp_size = later_of(fact_size(summary, "pp_size", 1), 1);
    memo->node_rank = fact_size(summary, "node_rank", 0);
    memo->node_count = fact_size(summary, "nnodes", 1);
    memo->local_ranks =
        is_known(tp_size) ? tp_size * pp_size / later_of(memo->node_count, 1) : UNKNOWN;
    memo->ranks = read_ranks(memo, summary);
    const struct placed_spec *placed = &service->spec.placed;
    if (!is_known(memo->node_count) && placed->node_count > 1)
        memo->node_count = placed->node_count;
    if (!is_known(memo->node_rank) && memo->node_count > 1 && placed->node_rank)
        memo->node_rank = placed->node_rank - 1;
    memo->pipelined = pp_size > 1;
    memo->rendezvous = fact_text(summary, "rendezvous");
    memo->engine_version = fact_text(summary, "engine_version");
    bool stated = service->spec.port || summary->arg_count || summary_fact(summary, "port");
    memo->port = stated ? service_port(service) : 0;
    memo->args_dumped = summary->arg_count && is_known(summary_arg(summary, 0).evidence.position);
}

/* A unit's name may have been given to another engine since. */
static bool is_earlier_good(const struct service *service, const struct past_start *start)
{
    const struct engine *engine = service->run->summary->engine;
    return start->ready && !text_equal(start->run_id, service->run->id) &&
           (!engine || !start->engine || text_equal(engine->name, start->engine));
}

const struct past_start *settings_last_good_start(const struct service *service)
{
    for (size_t i = service->past_start_count; i-- > 0;)
        if (is_earlier_good(service, &service->past_starts[i]))
            return &service->past_starts[i];
    return NULL;
}

/* The first with the key from *next on, round the end: lists in the same order cost one pass. */
static const char *past_value(const struct past_start *start, const char *key, size_t *next)
{
    for (size_t step = 0; step < start->setting_count; step++) {
        size_t i = (*next + step) % start->setting_count;
        if (strcmp(start->settings[i].key, key) == 0) {
            *next = i + 1;
            return start->settings[i].value;
        }
    }
    return NULL;
}

static bool is_near(double ratio, double target)
{
    return fabs(ratio / target - 1) <= FACT_JITTER;
}

static char *describe_change(const struct setting *now, const char *before, bool measured)
{
    if (!before || now->per_node || strcmp(now->value, before) == 0 ||
        text_to_double(now->value) == text_to_double(before))
        return NULL;
    double ratio = measured ? text_to_double(now->value) / text_to_double(before) : NAN;
    if (is_near(ratio, 1))
        return NULL;
    if (is_near(ratio, 0.5) || is_near(ratio, 2))
        return mem_printf("%s %s: %s -> %s", now->key, ratio < 1 ? "halved" : "doubled", before,
                          now->value);
    char from[VALUE_SHOWN_BYTES], to[VALUE_SHOWN_BYTES];
    text_abridge(from, sizeof from, before);
    text_abridge(to, sizeof to, now->value);
    return mem_printf("%s %s -> %s", now->key, from, to);
}

struct changes {
    char **items;
    size_t count;
};

static void add_change(struct changes *changes, char *text)
{
    if (text && changes->count == CHANGES_MAX)
        mem_set_string(&text, "further changes are left out");
    if (text && changes->count <= CHANGES_MAX)
        *ARRAY_PUSH(changes->items, changes->count) = text;
    else
        free(text);
}

static struct changes compare_with(const struct summary *summary, struct common_args args,
                                   const struct past_start *start)
{
    struct changes changes = {0};
    for (size_t i = 0; i < summary->fact_count; i++) {
        const struct setting *fact = &summary->facts[i];
        add_change(&changes, describe_change(fact, past_value(start, fact->key, &(size_t){0}),
                                             fact_is_measured(fact->key)));
    }
    size_t next = 0;
    for (size_t i = 0; i < args.count; i++) {
        const struct setting *arg = &args.items[i];
        const char *before = past_value(start, arg->key, &next);
        /* History holds what the engine resolved, and lists as it spells them, not as flags do. */
        bool comparable = arg->type != VALUE_NULL && strcmp(arg->value, "auto") != 0 &&
                          (is_known(arg->evidence.position) || !strpbrk(arg->value, "[{(,"));
        if (comparable && !text_equal(before, arg->value) && !summary_fact(summary, arg->key))
            add_change(&changes, describe_change(arg, before, false));
    }
    return changes;
}

static bool is_alike(const struct summary *summary, const struct past_start *start)
{
    static const char *const keys[] = {"model", "tp_size", "pp_size", "nnodes", "cuda_graph"};

    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        const char *now = fact_text(summary, keys[i]);
        const char *before = past_value(start, keys[i], &(size_t){0});
        if (now && before && strcmp(now, before) != 0)
            return false;
    }
    return true;
}

static void read_history(struct memo *memo, const struct service *service, struct common_args args)
{
    const struct past_start *last_good = settings_last_good_start(service);
    for (size_t i = 0; i < service->past_start_count; i++) {
        const struct past_start *start = &service->past_starts[i];
        if (!is_earlier_good(service, start))
            continue;
        struct changes changes = compare_with(service->run->summary, args, start);
        if (is_alike(service->run->summary, start)) {
            memo->like_starts |= 1U << i;
            memo->same_starts |= changes.count ? 0 : 1U << i;
        }
        if (start == last_good) {
            memo->changes = changes.items;
            memo->change_count = changes.count;
        } else {
            mem_free_strings(changes.items, changes.count);
        }
    }
}

/* Behind a wrapper script, a new run shows nothing of itself until its imports are over. */
static const char *lasting_fact(const struct service *service, const char *key)
{
    const struct run *const runs[] = {service->run, service->previous_run};
    for (size_t i = 0; i < COUNT_OF(runs) && runs[i]; i++) {
        const struct summary *summary = runs[i]->summary;
        if (fact_text(summary, key) || fact_text(summary, "model") || summary->arg_count)
            return fact_text(summary, key);
    }
    const struct past_start *start = settings_last_good_start(service);
    return start ? past_value(start, key, &(size_t){0}) : NULL;
}

static void read_purpose(struct memo *memo, const struct service *service)
{
    const char *role = lasting_fact(service, "role");
    const char *served = lasting_fact(service, "served_model_name");
    const struct engine *engine = service->run->summary->engine;
    memo->role = engine && engine->role ? engine->role : role_named(role);
    memo->served_model = mem_strdup(served ? served : lasting_fact(service, "model"));
}

void settings_clear_memo(void *record)
{
    struct memo *memo = record;
    mem_free_strings(memo->changes, memo->change_count);
    free(memo->checks);
    free(memo->served_model);
    slowdowns_clear(&memo->slowdowns);
    free(memo->drift);
    *memo = (struct memo){0};
}

struct memo *settings_memo(struct per_service *memos, const struct service *service)
{
    const struct summary *summary = service->run->summary;
    struct memo *memo = per_service_get(memos, service->id, sizeof *memo);
    uint64_t inputs = hash_mix(hash_mix(0, summary->settings_revision), (uintptr_t)summary->engine);
    inputs =
        hash_mix(hash_mix(inputs, service->run->serial), (uint64_t)service->run->first_seen_ms);
    for (size_t i = 0; i < service->past_start_count; i++)
        inputs = hash_mix(inputs, (uint64_t)service->past_starts[i].started_wall_ms);
    if (summary->engine && summary->engine->other_default_port) /* Then its sockets decide. */
        inputs = hash_mix(inputs, (uint64_t)service_port(service));
    if (memo->inputs != inputs) {
        settings_clear_memo(memo);
        memo->inputs = inputs;
        read_shape(memo, service);
        read_purpose(memo, service);
        struct common_args args = unpack_args(summary);
        memo->args_hash = hash_args(args);
        read_history(memo, service, args);
        free(args.items);
    }
    return memo;
}

static const struct check *current_checks(const struct service_analysis *analysis, bool settled)
{
    const struct service_spec *spec = &analysis->service->spec;
    struct memo *memo = analysis->memo;
    uint64_t inputs = hash_mix(hash_mix(hash_mix(0, settled), analysis->summary->span_count),
                               analysis->summary->outcome * 2U + analysis->run->has_gap);
    if (memo->check_inputs != inputs) {
        memo->check_inputs = inputs;
        memo->checks = mem_resize(memo->checks, spec->expect_count, sizeof *memo->checks);
        for (size_t i = 0; i < spec->expect_count; i++)
            memo->checks[i] = check_evaluate(analysis->run->parser, &spec->expect[i], settled);
    }
    return memo->checks;
}

static void report_checks(struct service_analysis *analysis)
{
    const struct service_spec *spec = &analysis->service->spec;
    struct service_status *status = analysis->status;
    struct check *checks;
    status->checks = ARENA_ARRAY(analysis->arena, checks, spec->expect_count);
    status->check_count = spec->expect_count;
    bool stopped = status->state == STATE_STOPPED && !analysis->run->unit.is_saved;
    if (status->state != STATE_UNKNOWN && !stopped) {
        memcpy(checks, current_checks(analysis, !analysis->starting),
               spec->expect_count * sizeof *checks);
        for (size_t i = 0; i < spec->expect_count; i++)
            host_checks_evaluate(analysis, &checks[i]);
        return;
    }
    for (size_t i = 0; i < spec->expect_count; i++) {
        checks[i].expected = &spec->expect[i];
        checks[i].status = status->settled ? CHECK_UNKNOWN : CHECK_PENDING;
        if (status->settled)
            text_copy(checks[i].note, sizeof checks[i].note,
                      stopped ? "the service is stopped" : "the service cannot be seen");
    }
}

void settings_report(struct service_analysis *analysis)
{
    struct service_status *status = analysis->status;
    if (analysis->service->spec.expect_count)
        report_checks(analysis);
    if (status->state == STATE_UNKNOWN)
        return;
    status->changes = (const char *const *)analysis->memo->changes;
    status->change_count = analysis->memo->change_count;
}

void settings_borrow_checks(struct service_analysis *worker, const struct service_status *head)
{
    struct check *checks = (struct check *)worker->status->checks; /* Ours, in the arena. */
    for (size_t i = 0; i < worker->status->check_count; i++) {
        for (size_t j = 0; j < head->check_count && !checks[i].actual; j++) {
            const struct check *theirs = &head->checks[j];
            if (!theirs->actual || theirs->actual->per_node ||
                !text_equal(theirs->expected->key, checks[i].expected->key) ||
                !text_equal(theirs->expected->value, checks[i].expected->value))
                continue;
            checks[i] = (struct check){checks[i].expected, theirs->status, theirs->actual, ""};
        }
    }
}

const char *settings_short_model_name(struct arena *arena, const char *model)
{
    const char *snapshot = strstr(model, "/snapshots/");
    const char *end = snapshot ? snapshot : model + strlen(model);
    end -= text_ends_with(model, ".gguf") && !snapshot ? strlen(".gguf") : 0;
    while (end > model && end[-1] == '/')
        end--;
    const char *start = end;
    while (start > model && start[-1] != '/' &&
           !(snapshot && start - model > 1 && text_starts_with(start - 2, "--")))
        start--;
    return start < end ? arena_printf(arena, "%.*s", (int)(end - start), start) : model;
}
