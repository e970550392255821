#include "core/report/start_diff.h"

#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/engines/settings/checks.h"
#include "core/engines/settings/table.h"

enum { VALUE_SHOWN_BYTES = 60, DESCRIBED_MAX = 4 };

static bool is_of_host(const char *key)
{
    return text_starts_with(key, "env.") || text_equal(key, "gpu_driver");
}

/* A start that ended early has not stated all its settings, and one that was read from a log alone
 * has no environment. That such a start lacks a setting means nothing. */
static bool differs(const char *key, const char *own, const char *theirs,
                    const struct past_start *other)
{
    if (text_equal(key, "env"))
        return false;
    if (!theirs)
        return (is_of_host(key) ? past_start_setting(other, "env") != NULL : other->ready) &&
               !text_equal(own, "null");
    return !value_same(own, theirs) && !fact_is_alike(key, own, theirs);
}

struct start_diff start_diff(const struct past_start *a, const struct past_start *b)
{
    struct start_diff diff = {0};
    if (!text_equal(a->engine, b->engine))
        *ARRAY_PUSH(diff.items, diff.count) =
            (struct setting_difference){"engine", a->engine, b->engine};
    for (const struct past_setting *own = b->settings; own < b->settings + b->setting_count;
         own++) {
        size_t index = (size_t)(own - b->settings);
        bool is_in_place = index < a->setting_count && text_equal(a->settings[index].key, own->key);
        const char *theirs =
            is_in_place ? a->settings[index].value : past_start_setting(a, own->key);
        if (differs(own->key, own->value, theirs, a))
            *ARRAY_PUSH(diff.items, diff.count) =
                (struct setting_difference){own->key, theirs, own->value};
    }
    for (const struct past_setting *own = a->settings; own < a->settings + a->setting_count;
         own++) {
        size_t index = (size_t)(own - a->settings);
        bool is_in_place = index < b->setting_count && text_equal(b->settings[index].key, own->key);
        if (!is_in_place && !past_start_setting(b, own->key) &&
            differs(own->key, own->value, NULL, b))
            *ARRAY_PUSH(diff.items, diff.count) =
                (struct setting_difference){own->key, own->value, NULL};
    }
    return diff;
}

void start_diff_describe(const struct setting_difference *difference, struct strbuf *out)
{
    char from[VALUE_SHOWN_BYTES], to[VALUE_SHOWN_BYTES];
    text_abridge(from, sizeof from, difference->a ? difference->a : "unset");
    text_abridge(to, sizeof to, difference->b ? difference->b : "unset");
    strbuf_printf(out, "%s %s -> %s", difference->key, from, to);
}

void start_describe(const struct past_start *before, const struct past_start *start,
                    struct strbuf *out)
{
    struct start_diff diff = before ? start_diff(before, start) : (struct start_diff){0};
    size_t begin = out->length;
    if (start->cause)
        strbuf_puts(out, cause_names[start->cause]);
    for (size_t i = 0; i < diff.count && i < DESCRIBED_MAX; i++) {
        strbuf_puts(out, out->length > begin ? "; " : "");
        start_diff_describe(&diff.items[i], out);
    }
    if (diff.count > DESCRIBED_MAX)
        strbuf_printf(out, "; %zu more", diff.count - DESCRIBED_MAX);
    free(diff.items);
}
