#include "core/base/files.h"
#include "core/base/mem.h"
#include "tests/support/test.h"
#include "tui/draw/theme.h"
#include "tui/keys/keys.h"

static void each_action_has_one_binding_and_no_scope_binds_a_key_twice(void **state)
{
    (void)state;
    int count = 0;
    for (const struct binding *binding = key_bindings; binding->action; binding++, count++) {
        assert_ptr_equal(keys_binding(binding->action), binding);
        for (size_t i = 0; i < COUNT_OF(binding->keys) && binding->keys[i]; i++)
            assert_ptr_equal(keys_lookup(binding->keys[i], KEYS_IN(binding->scope)), binding);
    }
    assert_int_equal(count, DO_REWIND);
}

static void assert_documented(const char *path, const char *text)
{
    struct strbuf page = {0};
    struct error error;
    assert_true(files_read(path, 1 << 20, &page, &error));
    assert_contains(page.data, text);
    strbuf_free(&page);
}

/* When this fails, it prints the table that the page should have. */
static void the_manual_has_each_scopes_table(void **state)
{
    (void)state;
    for (enum key_scope scope = 0; scope < KEYS_SCOPE_COUNT; scope++) {
        struct strbuf table = {0};
        strbuf_printf(&table, "## %s\n\n| key | what it does |\n|---|---|\n",
                      key_scope_titles[scope]);
        for (const struct binding *binding = key_bindings; binding->action; binding++) {
            if (binding->scope != scope)
                continue;
            strbuf_putc(&table, '|');
            for (size_t i = 0; i < COUNT_OF(binding->keys) && binding->keys[i]; i++)
                strbuf_printf(&table, " `%s`", keys_name(binding->keys[i]).text);
            strbuf_printf(&table, " | %s |\n", binding->help);
        }
        strbuf_putc(&table, '\n');
        assert_documented(TESTS_DIR "/../docs/keys.md", table.data);
        strbuf_free(&table);
    }
}

static void the_manual_names_every_style(void **state)
{
    (void)state;
    for (size_t role = 0; role < STYLE_ROLE_COUNT; role++) {
        char *name = mem_printf("`%s`", style_role_names[role]);
        assert_documented(TESTS_DIR "/../docs/themes.md", name);
        free(name);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_action_has_one_binding_and_no_scope_binds_a_key_twice),
        cmocka_unit_test(the_manual_has_each_scopes_table),
        cmocka_unit_test(the_manual_names_every_style),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
