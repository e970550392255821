#include "tui/commands/history/stored_starts.h"

#include <string.h>

#include "core/base/mem.h"
#include "core/base/text.h"
#include "tui/commands/runner.h"

enum { STUDY_WITHIN_MS = 30000 };

struct search {
    struct stored_starts *stored;
    int64_t answered_ms;
};

/* The replicas of one workload share their history. */
static void add_service(struct stored_starts *stored, struct history_key key)
{
    for (size_t i = stored->count; i-- > 0;)
        if (text_equal(stored->items[i].service, key.service) &&
            text_equal(stored->items[i].host, key.host))
            return;
    *ARRAY_PUSH(stored->items, stored->count) =
        (struct stored_service){.host = mem_strdup(key.host), .service = mem_strdup(key.service)};
}

static void changed(struct runner *runner, void *context)
{
    struct search *search = context;
    struct watch *watch = runner_watch(runner);
    if (!runner_has_answers(runner))
        return;
    const struct judgement *judgement = watch_judgement(watch);
    if (!is_known(search->answered_ms))
        search->answered_ms = judgement->now_ms;
    if (watch_is_learning(watch) && judgement->now_ms - search->answered_ms < STUDY_WITHIN_MS)
        return;
    for (size_t h = 0; h < judgement->host_count; h++) {
        const struct host *host = judgement->hosts[h].host;
        if (!judgement->hosts[h].current)
            command_fail(EXIT_DONE, "%s is unreachable, so its newest starts may be missing: %s",
                         host->name, judgement->hosts[h].error);
        for (size_t s = 0; s < host->service_count; s++)
            add_service(search->stored, service_history_key(&host->services[s]->spec, host->name));
    }
    runner_finish(runner, EXIT_DONE);
}

enum exit_code stored_starts_load(const struct options *options, const struct profiles *profiles,
                                  struct stored_starts *stored)
{
    struct search search = {stored, UNKNOWN};
    enum exit_code code = runner_run(
        options, profiles,
        &(struct task){.scope.studies_history = true, .changed = changed, .context = &search});
    for (struct stored_service *item = stored->items; item < stored->items + stored->count; item++)
        item->history = history_load(item->host, item->service);
    return code;
}

char *stored_start_split(const char *word, int64_t *back)
{
    const char *tilde = strrchr(word, '~');
    int64_t number = tilde ? text_to_int(tilde + 1) : UNKNOWN;
    *back = number >= 0 ? number : 0;
    return mem_strndup(word, number >= 0 ? (size_t)(tilde - word) : strlen(word));
}

void stored_starts_clear(struct stored_starts *stored)
{
    for (size_t i = 0; i < stored->count; i++) {
        free(stored->items[i].host);
        free(stored->items[i].service);
        history_clear(&stored->items[i].history);
    }
    free(stored->items);
    *stored = (struct stored_starts){0};
}
