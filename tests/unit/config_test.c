#include <string.h>

#include "core/base/mem.h"
#include "core/base/names.h"
#include "core/base/random.h"
#include "core/config/fleet_file.h"
#include "core/config/selection.h"
#include "tests/support/test.h"

#define EXAMPLE TESTS_DIR "/../hosts.example.json"

/* One line for a fleet: "user@name>address/service=source,...", with + for discovery. */
static void describe(const struct fleet_spec *fleet, struct strbuf *out)
{
    for (const struct host_spec *host = fleet->hosts; host < fleet->hosts + fleet->host_count;
         host++) {
        strbuf_printf(out, "%s%s%s%s", out->length ? " " : "", host->user ? host->user : "",
                      host->user ? "@" : "", host->name);
        if (host->address)
            strbuf_printf(out, ">%s", host->address);
        for (size_t i = 0; i < host->service_count; i++)
            strbuf_printf(out, "%c%s=%s", i ? ',' : '/', host->services[i].name,
                          host->services[i].source);
        strbuf_puts(out, host->discover ? "+" : "");
        for (size_t i = 0; i < host->discover_only_count; i++)
            strbuf_puts(out, host->discover_only[i]);
    }
}

/* Tests write ' for ". */
static void read_text(const char *text, const struct profiles *profiles, struct strbuf *outcome)
{
    char *json = mem_strndup(text, strlen(text));
    for (char *quote = json; (quote = strchr(quote, '\''));)
        *quote = '"';
    struct error error;
    struct fleet_spec fleet = {0};
    struct jsonfile *file = jsonfile_parse("f", json, strlen(json), &error);
    if (file && fleet_file_read(file, profiles, &fleet, &error))
        describe(&fleet, outcome);
    else
        strbuf_puts(outcome, error.text);
    fleet_spec_clear(&fleet);
    jsonfile_free(file);
    free(json);
}

static void files_give_these_hosts(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"{'hosts': ['g[08-10,3]', 'r[1-2]n[1,2]']}", "g08+ g09+ g10+ g3+ r1n1+ r1n2+ r2n1+ r2n2+"},
        {"{'hosts': [{'name': 'n[1-2]', 'address': '10.0.0.[11-12]', 'services': []}]}",
         "n1>10.0.0.11 n2>10.0.0.12"},
        {"{'hosts': ['a', 'ops@b', {'name': 'c', 'user': 'me', 'services': ['y.service']}],"
         " 'defaults': {'user': 'root', 'services': ['x.1']}}",
         "root@a/x.1=x.1.service ops@b/x.1=x.1.service me@c/y=y.service"},
        {"{'hosts': [{'name': 'my $(box)', 'address': 'fe80::1', 'port': '2222', 'user': null,"
         " 'services': [{'log': '/a b/c.log'}, {'user_unit': 'u'}, {'container': 'v'}]}]}",
         "my $(box)>fe80::1/c.log=/a b/c.log,u=u.service,v=v"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct strbuf outcome = {0};
        read_text(cases[i][0], NULL, &outcome);
        assert_string_equal(strbuf_text(&outcome), cases[i][1]);
        strbuf_free(&outcome);
    }
}

#define HOST(keys) "{'hosts': [{'name': 'a',\n" keys "}]}"
#define SERVICE(keys) "{'hosts': [{'name': 'a', 'services': [{'unit': 'u',\n" keys "}]}]}"

static void mistakes_are_named_with_their_place(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {"['a']", "f:1:1", "{\"hosts\""},
        {"{'host': []}", "f:1:2", "did you mean \"hosts\""},
        {"{'hosts': ['a[1-2]',\n'a2']}", "f:2:1", "listed twice"},
        {"{'hosts': [\n'-oProxyCommand=x']}", "f:2:1", "looks like an option"},
        {"{'hosts': [\n'me@-x']}", "f:2:1", "looks like an option"},
        {"{'hosts': [\n'a\\u009b']}", "f:2:1", "control character"},
        {"{'hosts': [\n'g[4-1]']}", "f:2:1", "backwards"},
        {"{'hosts': [\n'g[1..4]']}", "f:2:1", "[01-04,07]"},
        {"{'hosts': [\n'g[a-c]']}", "f:2:1", "[01-04,07]"},
        {"{'hosts': [\n'g[1-999999999][1-999999999]']}", "f:2:1", "limit of 10,000"},
        {"{'hosts': [\n'a/unit']}", "f:2:1", "\"services\""},
        {"{'hosts': [\n{'address': 'a'}]}", "f:2:1", "needs a \"name\""},
        {"{'hosts': [], 'defaults': {\n'name': 'a'}}", "f:2:1", "cannot be a default"},
        {HOST("'adress': 'b'"), "f:2:1", "did you mean \"address\""},
        {HOST("'address': 'b[1-2]'"), "f:2:1", "2 addresses for 1 names"},
        {HOST("'user': '-x'"), "f:2:1", "looks like an option"},
        {HOST("'port': 70000"), "f:2:1", "1 to 65535"},
        {HOST("'sudo': 'yes'"), "f:2:1", "true or false"},
        {HOST("'transport': 'mosh'"), "f:2:1", "\"auto\", \"libssh\" and \"ssh\""},
        {HOST("'via': ['pct', 129]"), "f:2:16", "double quotes"},
        {HOST("'services': 'u'"), "f:2:1", "[ ]"},
        {HOST("'services': ['u', 'u.service']"), "f:2:19", "two services"},
        {HOST("'services': [{'name': 'u'}]"), "f:2:14", "needs one of"},
        {SERVICE("'log': '/x'"), "f:2:1", "not both"},
        {SERVICE("'start': 'x'"), "f:2:1", "only with \"log\""},
        {SERVICE("'ready': '('"), "f:2:1", "bad pattern"},
        {SERVICE("'engine': 'sglnag'"), "f:2:1", "sglang"},
        {SERVICE("'stall_after': 0"), "f:2:1", "seconds"},
        {SERVICE("'api_key_env': 'sk-123'"), "f:2:1", "variable's name"},
        {SERVICE("'expect': {'kv_tokens': '>=many'}"), "f:2:12", "number"},
        {SERVICE("'expect': {'a-b': 1, 'a_b': 2}"), "f:2:22", "twice"},
    };
    struct error error;
    struct profiles *profiles = profiles_load(NULL, &error);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct strbuf outcome = {0};
        read_text(cases[i][0], profiles, &outcome);
        assert_contains(strbuf_text(&outcome), cases[i][2]);
        assert_contains(strbuf_text(&outcome), cases[i][1]);
        strbuf_free(&outcome);
    }
    profiles_free(profiles);
}

static void targets_choose_and_merge(void **state)
{
    (void)state;
#define K2(host) "root@" host "/sglang-k2=sglang-k2.service"
    static const char *const cases[][2] = {
        {"gpu0[2-3]", K2("gpu02") " " K2("gpu03")},
        {"gpu04 @k2", K2("gpu04") " " K2("gpu01") " " K2("gpu02") " " K2("gpu03")},
        {"@rack1/sg* gpu01", K2("gpu01") " " K2("gpu02") " " K2("gpu03") " " K2("gpu04")},
        {"*/glm", "ops@bench/glm=/srv/glm.log root@gpu09/glm=glm.service"},
        {"me@spark", "me@spark/vllm=vllm"},
        {"gpu01/sglang-k2.service gpu01/other.service", K2("gpu01") ",other=other.service"},
        {"new me@new[1-2]/u", "new+ me@new1/u=u.service me@new2/u=u.service"},
        {"new/a new/b[1-2] new/a.service", "new/a=a.service,b1=b1.service,b2=b2.service"},
        {"new/vllm* old/vllm* old", "new+vllm* old+"},
        {"new/container:c new/log:/srv/a.log", "new/c=c,a.log=/srv/a.log"},
        {"new/log:/a/x new/log:/b/x new/log:/b/x", "new/x=/a/x,log:/b/x=/b/x"},
        {"gpu01/sglang", "no service \"sglang\" on gpu01; the fleet file lists sglang-k2. For "
                         "another unit, write gpu01/NAME.service"},
        {"@k3", "no group or tag \"k3\" in the fleet file; did you mean @k2?"},
        {"cpu*", "\"cpu*\" matches no host of a fleet file; name the hosts, or give a range such "
                 "as gpu[01-04]"},
        {"-oFoo", "\"-oFoo\" looks like an option; a host name must not begin with -"},
        {"new/", "the service's name after / is empty"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error error;
        struct names words = {0};
        struct fleet_spec fleet;
        struct strbuf outcome = {0};
        assert_true(names_split_words(cases[i][0], &words, &error));
        struct selection selection = {EXAMPLE, words.items, .target_count = words.count};
        if (selection_resolve(&selection, &fleet, &error))
            describe(&fleet, &outcome);
        else
            strbuf_puts(&outcome, error.text);
        assert_string_equal(strbuf_text(&outcome), cases[i][1]);
        strbuf_free(&outcome);
        fleet_spec_clear(&fleet);
        names_clear(&words);
    }
}

static void flags_override_the_file(void **state)
{
    (void)state;
    char *targets[] = {(char[]){"gpu01"}, (char[]){"gpu09"}};
    char *expects[] = {(char[]){"kv-tokens>=5"}};
    struct selection selection = {EXAMPLE, targets, 2, expects, 1, "env 'A=b c'", .sudo = true};
    struct fleet_spec fleet;
    struct error error;
    assert_true(selection_resolve(&selection, &fleet, &error));
    const struct service_spec *service = &fleet.hosts[0].services[0];
    assert_int_equal(service->expect_count, 3);
    assert_string_equal(service->expect[1].value, ">=5");
    assert_string_equal(service->expect[2].value, "true");
    assert_string_equal(fleet.hosts[1].expect[0].value, ">=5");
    assert_string_equal(fleet.hosts[1].via[1], "A=b c");
    assert_true(fleet.hosts[1].sudo);
    fleet_spec_clear(&fleet);

    assert_false(selection_resolve(&(struct selection){.fleet_file = "/no/such"}, &fleet, &error));
    assert_contains(error.text, "coldwatch init");
}

static void quoted_words_split_back_into_themselves(void **state)
{
    (void)state;
    static const char alphabet[] = "ab '\"\\$`(*\t";
    uint64_t seed = 7;
    for (int round = 0; round < 2000; round++) {
        char word[8] = "";
        for (int64_t i = random_between(&seed, 0, 7); i > 0; i--)
            word[i - 1] = alphabet[random_between(&seed, 0, sizeof alphabet - 2)];
        struct strbuf line = {0};
        struct names words = {0};
        struct error error;
        strbuf_shell_word(&line, word);
        strbuf_puts(&line, " next");
        assert_true(names_split_words(line.data, &words, &error));
        assert_int_equal(words.count, 2);
        assert_string_equal(words.items[0], word);
        names_clear(&words);
        strbuf_free(&line);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(files_give_these_hosts),
        cmocka_unit_test(mistakes_are_named_with_their_place),
        cmocka_unit_test(targets_choose_and_merge),
        cmocka_unit_test(flags_override_the_file),
        cmocka_unit_test(quoted_words_split_back_into_themselves),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
