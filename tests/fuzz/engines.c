/* Logs, arguments and profiles. */
#include <string.h>

#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/collect/shell/tokens.h"
#include "core/engines/load/profile.h"
#include "core/engines/settings/checks.h"
#include "tests/fuzz/fuzz.h"
#include "tests/support/log_parsing.h"
#include "tests/support/saved_fleet.h"
#include "tests/support/scratch.h"

static void require_clean_setting(struct setting setting)
{
    fuzz_require_clean(setting.key);
    fuzz_require_clean(setting.value);
    fuzz_require_clean(setting.requested);
    fuzz_require_clean(setting.evidence.text);
}

static void require_sound(const struct log_parser *parser)
{
    const struct summary *summary = log_parser_summary(parser);
    fuzz_require_clean(summary->last_line);
    fuzz_require_clean(summary->cause_line.text);
    for (size_t i = 0; i < summary->fact_count; i++)
        require_clean_setting(summary->facts[i]);
    for (size_t i = 0; i < summary->arg_count; i++)
        require_clean_setting(summary_arg(summary, i));
    for (size_t i = 0; i < summary->finding_count; i++)
        fuzz_require_clean(summary->findings[i].text);
    struct strbuf advice = {0};
    log_parser_advise(parser, summary->cause, &advice);
    fuzz_require_clean(advice.data);
    strbuf_free(&advice);
}

static void read_log(char *text, size_t length, const struct profiles *profiles, const char *engine)
{
    scratch_write("saved.log", text, length);
    struct fleet *fleet = saved_fleet_read(profiles, "saved.log", engine);
    for (size_t i = 0; i < fleet->host_count; i++) {
        require_sound(fleet->hosts[i]->services[0]->run->parser);
        fuzz_require_clean(fleet->hosts[i]->name);
    }
    fuzz_judge(fleet, 0);
    fleet_free(fleet);
}

void fuzz_saved_log(char *text, size_t length)
{
    read_log(text, length, fuzz_profiles(), NULL);
}

/* The lines are a command line, an expectation, and then the log with its dumps. */
void fuzz_arguments(char *text, size_t length)
{
    struct strbuf clean = {0};
    text_clean_lines(&clean, text, length);
    strbuf_putc(&clean, '\n');
    char *rest = clean.data;
    struct log_parser *parser = log_parser_new(fuzz_profiles(), NULL, NULL);
    log_parser_set_command_line(parser, tokens_until(&rest, '\n'));
    const char *wanted = tokens_until(&rest, '\n');
    log_parsing_say(parser, rest);
    require_sound(parser);
    struct expectation expectation = {0};
    struct error error;
    if (check_parse(wanted, &expectation, &error)) {
        struct check check = check_evaluate(parser, &expectation, true);
        fuzz_require_clean(check.note);
        free(expectation.key);
        free(expectation.value);
    }
    log_parser_free(parser);
    strbuf_free(&clean);
}

/* A profile, and after a form feed a log to read with it. */
void fuzz_profile(char *text, size_t length)
{
    (void)length;
    const char *json = tokens_until(&text, '\f');
    struct error error;
    /* Loading all profiles is slow, so it waits until this one is good by itself. */
    struct jsonfile *file = jsonfile_parse("mine.json", json, strlen(json), &error);
    struct layer *layer = file ? layer_new(file, &error) : NULL;
    if (!layer)
        return;
    scratch_write_text("engines/mine.json", json);
    struct profiles *profiles = profiles_load("engines", &error);
    if (profiles) {
        struct strbuf landmarks = {0};
        profiles_landmarks(profiles, &landmarks);
        strbuf_free(&landmarks);
        bool is_engine = profiles_find(profiles, layer->name, &error) != NULL;
        read_log(text, strlen(text), profiles, is_engine ? layer->name : NULL);
    }
    profiles_free(profiles);
    layer_free(layer);
}
