#include "tests/support/stage_checks.h"

#include "core/base/strbuf.h"
#include "core/base/text.h"

static void check(const struct judgement *judgement, struct strbuf *found, const char *wanted,
                  const char *file, int line)
{
    bool equal = text_equal(strbuf_text(found), wanted);
    if (!equal)
        print_error("found \"%s\", wanted \"%s\"\n", strbuf_text(found), wanted);
    for (size_t i = 0; !equal && i < judgement->verdict_count; i++)
        print_error("  %s\n", judgement->verdicts[i].text);
    for (size_t i = 0; !equal && i < judgement->host_count; i++) {
        const char *reason = judgement->hosts[i].services->reason;
        print_error("  %s: %s\n", judgement->hosts[i].host->name, reason ? reason : "");
    }
    strbuf_free(found);
    if (!equal)
        _fail(file, line);
}

void stage_check_states(struct stage *stage, const char *states, const char *file, int line)
{
    const struct judgement *judgement = stage_judge(stage);
    struct strbuf found = {0};
    for (size_t i = 0; i < judgement->host_count; i++)
        strbuf_printf(&found, "%s%s", i ? " " : "",
                      state_names[judgement->hosts[i].services->state]);
    check(judgement, &found, states, file, line);
}

void stage_check_culprits(struct stage *stage, const char *names, const char *file, int line)
{
    const struct judgement *judgement = stage_judge(stage);
    struct strbuf found = {0};
    for (size_t i = 0; i < judgement->verdict_count; i++)
        for (size_t j = 0; j < judgement->verdicts[i].culprit_count; j++)
            strbuf_printf(&found, "%s%s", found.length ? " " : "",
                          judgement->verdicts[i].culprits[j]->name);
    check(judgement, &found, names, file, line);
}
