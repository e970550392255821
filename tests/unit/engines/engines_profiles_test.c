#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "core/base/mem.h"
#include "core/base/random.h"
#include "core/engines/match/literals.h"
#include "core/engines/match/secrets.h"
#include "core/engines/settings/checks.h"
#include "tests/support/log_parsing.h"
#include "tests/support/test.h"

static struct profiles *load_with(const char *json, struct error *error)
{
    char folder[] = "/tmp/cw-profiles-XXXXXX";
    assert_non_null(mkdtemp(folder));
    char *path = mem_printf("%s/mine.json", folder);
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fputs(json, file);
    fclose(file);
    struct profiles *profiles = profiles_load(folder, error);
    unlink(path);
    rmdir(folder);
    free(path);
    return profiles;
}

static void a_user_file_goes_before_the_built_in_one(void **state)
{
    struct error error;
    struct profiles *profiles =
        load_with("{\"name\": \"sglang\", \"port\": 9, \"advice\": {\"disk_full\": \"Free "
                  "{detail}[ on {host}].\"},"
                  " \"rules\": [{\"text\": \"SIGQUIT received\", \"is\": \"harmless\"},"
                  " {\"match\": \"quota of (\\\\w+)\", \"cause\": \"disk_full\", \"is\": "
                  "\"fatal\", \"detail\": \"{1}\"}]}",
                  &error);
    assert_non_null(profiles);
    assert_int_equal(profiles_count(profiles), profiles_count(*state));
    const struct engine *engine = profiles_find(profiles, "sglang", &error);
    assert_string_equal(engine->title, "SGLang");
    assert_int_equal(engine->default_port, 9);
    struct log_parser *parser = log_parser_new(profiles, NULL, NULL);
    const struct summary *summary = log_parsing_say(parser, "Load weight begin.\nSIGQUIT received");
    assert_int_equal(summary->outcome, OUTCOME_STARTING);
    log_parsing_say(parser, "over the quota of scratch");
    assert_int_equal(summary->outcome, OUTCOME_FAILED);
    struct strbuf advice = {0};
    log_parser_advise(parser, summary->cause, &advice);
    assert_string_equal(advice.data, "Free scratch.");
    strbuf_free(&advice);
    log_parser_free(parser);
    profiles_free(profiles);
}

static void a_users_secret_without_a_group_is_hidden_whole(void **state)
{
    (void)state;
    struct error error;
    struct profiles *profiles = load_with(
        "{\"name\": \"acme\", \"secrets\": [{\"text\": \"acme_\", \"match\": \"acme_[a-z]+\"}]}",
        &error);
    assert_non_null(profiles);
    char *safe = secrets_safe_text(profiles, "with acme_abc and acme_d.");
    assert_string_equal(safe, "with *** and ***.");
    free(safe);
    profiles_free(profiles);
}

static void a_users_advice_wins_and_phrases_that_name_each_other_end(void **state)
{
    (void)state;
    struct error error;
    struct profiles *profiles = load_with(
        "{\"name\": \"vllm\", \"phrases\": {\"a\": \"{phrase:b}\", \"b\": \"{phrase:a}\"},"
        " \"advice\": {\"os_limit\": [\"{phrase:a}\", \"Ask the cluster's team.\"]}}",
        &error);
    struct log_parser *parser = log_parser_new(profiles, "vllm", NULL);
    const struct summary *summary = log_parsing_say(parser, "OSError: Too many open files");
    struct strbuf advice = {0};
    log_parser_advise(parser, summary->cause, &advice);
    assert_string_equal(advice.data, "Ask the cluster's team.");
    strbuf_free(&advice);
    log_parser_free(parser);
    profiles_free(profiles);
}

static void a_bad_file_is_refused_with_its_place(void **state)
{
    (void)state;
    static const char *const files[][2] = {
        {"\"rules\": [", "mine.json:2:"},
        {"\"rulez\": []", "\"rules\""},
        {"\"phrases\": {\"a\": [1]}", "a string"},
        {"\"rules\": [{\"text\": \"a\", \"advice\": \"b\"}]", "\"cause\""},
        {"\"version\": 2", "version 1"},
        {"\"port\": \"80\"", "1 to 65535"},
        {"\"include\": \"uvicorm\"", "\"uvicorn\""},
        {"\"track\": [\"wieghts\"]", "\"weights\""},
        {"\"rules\": {}", "a list"},
        {"\"rules\": [1]", "a rule"},
        {"\"rules\": [{\"phase\": \"weights\"}]", "\"text\" or \"match\""},
        {"\"rules\": [{\"text\": [\"a\", 1]}]", "a string"},
        {"\"rules\": [{\"match\": \"(\"}]", "bad pattern"},
        {"\"rules\": [{\"text\": \"a\", \"is\": \"fatl\"}]", "\"fatal\""},
        {"\"rules\": [{\"text\": \"a\", \"facts\": {\"n\": 1}}]", "a string"},
        {"\"secrets\": [{\"text\": \"a\"}]", "first group"},
        {"\"facts\": [{\"arg\": \"a\"}]", "\"name\""},
        {"\"advice\": {\"gpu_om\": \"a\"}", "\"gpu_oom\""},
    };
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        struct error error;
        char *json = mem_printf("{\"name\": \"acme\",\n%s}", files[i][0]);
        assert_null(load_with(json, &error));
        assert_contains(error.text, "mine.json:2:");
        assert_contains(error.text, files[i][1]);
        free(json);
    }
}

static void landmarks_keep_what_matters_and_drop_traffic(void **state)
{
    struct strbuf landmarks = {0};
    profiles_landmarks(*state, &landmarks);
    assert_contains(landmarks.data, "\nLoad weight begin\n");
    for (char *text = strtok(landmarks.data, "\n"); text; text = strtok(NULL, "\n"))
        assert_lacks(
            "[2026-03-06 14:00:00 TP0] Decode batch, #running-req: 7, #token: 9, token usage: "
            "0.25, cuda graph: True INFO:     a:1 - \"POST /v1/completions HTTP/1.1\" 200 OK",
            text);
    strbuf_free(&landmarks);
}

static void random_text(uint64_t *seed, char *out, int64_t length)
{
    for (int64_t i = 0; i < length; i++)
        out[i] = (char)random_between(seed, 'a', 'b');
    out[length] = '\0';
}

static void the_index_finds_what_strstr_finds(void **state)
{
    (void)state;
    uint64_t seed = 1;
    char texts[LITERAL_HITS_MAX][16];
    struct literals *literals = literals_new();
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        random_text(&seed, texts[i], random_between(&seed, 1, 12));
        literals_add(literals, texts[i], i);
    }
    for (int64_t length = 0; length < 600; length++) {
        char *line = mem_alloc((size_t)length + 1, 1);
        random_text(&seed, line, length);
        struct literal_hit hits[LITERAL_HITS_MAX];
        size_t count = literals_find(literals, line, (size_t)length, hits);
        size_t next = 0;
        for (size_t i = 0; i < COUNT_OF(texts); i++) {
            const char *found = strstr(line, texts[i]);
            if (!found)
                continue;
            assert_true(next < count && hits[next].owner == i);
            assert_int_equal(hits[next++].start, found - line);
        }
        assert_int_equal(next, count);
        free(line);
    }
    literals_free(literals);
}

static void facts_past_the_limit_are_told(void **state)
{
    (void)state;
    struct strbuf json = {0};
    strbuf_puts(&json, "{\"name\": \"sglang\", \"rules\": [{\"text\": \"many\", \"facts\": {");
    for (int i = 0; i < 100; i++)
        strbuf_printf(&json, "\"f%d\": \"1\",", i);
    strbuf_puts(&json, "}}]}");
    struct error error;
    struct profiles *profiles = load_with(json.data, &error);
    assert_non_null(profiles);
    struct log_parser *parser = log_parser_new(profiles, "sglang", NULL);
    assert_int_equal(log_parsing_say(parser, "many")->drops, DROP_FACTS);
    struct expectation last = {(char[]){"f99"}, (char[]){"1"}};
    struct check check = check_evaluate(parser, &last, true);
    assert_contains(check.note, "too many to keep");
    log_parser_free(parser);
    profiles_free(profiles);
    strbuf_free(&json);
}

static void more_bare_patterns_than_can_be_tried_are_refused(void **state)
{
    (void)state;
    struct strbuf json = {0};
    strbuf_puts(&json, "{\"name\": \"acme\", \"rules\": [");
    for (int i = 0; i < 33; i++)
        strbuf_printf(&json, "{\"match\": \"x%d\"},", i);
    strbuf_puts(&json, "]}");
    struct error error;
    assert_null(load_with(json.data, &error));
    assert_contains(error.text, "more than 32 rules with no \"text\"");
    strbuf_free(&json);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_user_file_goes_before_the_built_in_one),
        cmocka_unit_test(a_users_secret_without_a_group_is_hidden_whole),
        cmocka_unit_test(a_users_advice_wins_and_phrases_that_name_each_other_end),
        cmocka_unit_test(a_bad_file_is_refused_with_its_place),
        cmocka_unit_test(facts_past_the_limit_are_told),
        cmocka_unit_test(more_bare_patterns_than_can_be_tried_are_refused),
        cmocka_unit_test(landmarks_keep_what_matters_and_drop_traffic),
        cmocka_unit_test(the_index_finds_what_strstr_finds),
    };
    return cmocka_run_group_tests(tests, log_parsing_load_profiles, log_parsing_free_profiles);
}
