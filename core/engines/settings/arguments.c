#include "core/engines/settings/arguments.h"

#include <string.h>

#include "core/base/text.h"

const struct table *arguments_shown(const struct arguments *arguments)
{
    return arguments->dumped.count ? &arguments->dumped : &arguments->flags;
}

bool arguments_is_per_node(const struct arguments *arguments, const char *key)
{
    for (size_t i = 0; i < arguments->profile->layer_count; i++) {
        const struct pattern *pattern = arguments->profile->layers[i]->per_node;
        if (pattern && pattern_matches(pattern, key))
            return true;
    }
    return false;
}

struct setting arguments_setting(const struct arguments *arguments, struct row row, bool dumped)
{
    struct setting setting = {
        .key = row.key,
        .type = row.type,
        .value = row.value,
        .evidence = {"command line:", UNKNOWN, UNKNOWN},
        .per_node = arguments_is_per_node(arguments, row.key),
    };
    if (!dumped)
        return setting;
    for (size_t i = 0; i < arguments->dump_count; i++) {
        const struct dump_place *dump = &arguments->dumps[i];
        if (row.offset >= dump->first_offset)
            setting.evidence = (struct quote){dump->lead, dump->position, dump->at_ms};
    }
    /* Lists and dicts are spelt one way in a flag and another in a dump. */
    const char *flag = table_value(&arguments->flags, row.key);
    if (flag && !value_same(flag, row.value) && !strpbrk(row.value, "[{(<"))
        setting.requested = flag;
    return setting;
}

void arguments_quote(const struct setting *setting, struct strbuf *out)
{
    char value[160];
    text_abridge(value, sizeof value, setting->value);
    strbuf_printf(out, "%s ... %s=%s", setting->evidence.text, setting->key, value);
}

void arguments_clear(struct arguments *arguments)
{
    table_clear(&arguments->flags);
    table_clear(&arguments->dumped);
    strbuf_free(&arguments->pending);
}

struct setting summary_arg(const struct summary *summary, size_t index)
{
    const struct arguments *arguments = summary->arguments;
    return arguments_setting(arguments, table_row(arguments_shown(arguments), index),
                             arguments->dumped.count > 0);
}

const char *summary_arg_or_flag(const struct summary *summary, const char *key)
{
    const struct arguments *arguments = summary->arguments;
    const char *dumped = table_value(&arguments->dumped, key);
    return dumped ? dumped : table_value(&arguments->flags, key);
}

bool summary_find_arg(const struct summary *summary, const char *key, struct setting *found)
{
    const struct arguments *arguments = summary->arguments;
    struct row row;
    if (!table_find(arguments_shown(arguments), key, &row))
        return false;
    *found = arguments_setting(arguments, row, arguments->dumped.count > 0);
    return true;
}

bool summary_has_flag(const struct summary *summary, const char *key)
{
    return table_value(&summary->arguments->flags, key) != NULL;
}
