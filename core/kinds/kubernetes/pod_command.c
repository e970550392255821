#include "core/kinds/kubernetes/pod_command.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/collect/host/process_list.h"
#include "core/engines/settings/ray_node.h"
#include "core/kinds/kubernetes/api_json.h"

#define NAME_LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"
enum { COMMAND_MAX_BYTES = 64 << 10 };

/* A field is such as metadata.name, or metadata.labels['app']. */
static const char *field_value(const cJSON *pod, const char *field)
{
    const char *quote = strchr(field, '\'');
    if (!quote)
        return api_text(pod, field);
    char *key = mem_strndup(quote + 1, strcspn(quote + 1, "'"));
    const char *value = api_label(pod, key);
    free(key);
    return value;
}

static const char *variable_value(const cJSON *pod, const cJSON *variable)
{
    const char *field = api_text(variable, "valueFrom.fieldRef.fieldPath");
    return field ? field_value(pod, field) : api_text(variable, "value");
}

/* Fills in $(NAME) as Kubernetes does, and in a script also $NAME and ${NAME}. */
static void add_expanded(struct strbuf *out, const char *text, const cJSON *pod,
                         const cJSON *container, bool is_script)
{
    while (*text && out->length < COMMAND_MAX_BYTES) {
        size_t plain = strcspn(text, "$");
        strbuf_add(out, text, plain);
        text += plain;
        if (!*text)
            return;
        char closing = (char)(text[1] == '(' ? ')' : text[1] == '{' ? '}' : '\0');
        const char *begin = text + 1 + (closing != '\0'),
                   *end = begin + strspn(begin, NAME_LETTERS);
        char *name = mem_strndup(begin, (size_t)(end - begin));
        const char *value = variable_value(pod, api_item(api_find(container, "env"), "name", name));
        bool is_filled = value && (!closing || *end == closing) && (is_script || closing == ')');
        strbuf_puts(out, is_filled ? value : "$");
        text = is_filled ? end + (closing != '\0') : text + 1;
        free(name);
    }
}

/* As one line, in which a semicolon ends each command. */
static char *join_lines(const char *text)
{
    struct strbuf line = {0};
    for (; *text; text++) {
        if (text[0] == '\\' && text[1] == '\n')
            text++;
        else if (*text == '\n' || (*text == ';' && (text[1] == ' ' || text[1] == '\n')))
            strbuf_puts(&line, " ; ");
        else
            strbuf_putc(&line, *text);
    }
    return strbuf_take(&line);
}

static char *command_of(const cJSON *pod, const cJSON *container)
{
    static const char *const parts[] = {"command", "args"};
    struct strbuf words = {0};
    const char *image = api_text(container, "image");
    bool is_script = false;
    if (!api_find(container, "command") && image)
        strbuf_puts(&words, image);
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        const cJSON *list = api_find(container, parts[i]);
        FOR_EACH_ITEM(item, list)
        {
            const char *word = cJSON_IsString(item) ? item->valuestring : "";
            strbuf_puts(&words, words.length ? " " : "");
            add_expanded(&words, word, pod, container, is_script);
            is_script |= word[0] == '-' && word[1] != '-' && strlen(word) <= strlen("-euxc") &&
                         strchr(word, 'c');
        }
    }
    char *line = join_lines(strbuf_text(&words));
    strbuf_free(&words);
    return line;
}

static bool has_accelerator(const cJSON *container)
{
    static const char *const words[] = {"/gpu", "/mig-", "/tpu", "/neuron", "/gaudi", "/Ascend"};
    const cJSON *limits = api_find(container, "resources.limits");
    for (const cJSON *limit = cJSON_IsObject(limits) ? limits->child : NULL; limit;
         limit = limit->next)
        for (size_t i = 0; i < COUNT_OF(words); i++)
            if (strstr(limit->string, words[i]))
                return true;
    return api_find(container, "resources.claims") != NULL;
}

static bool is_wanted_variable(const struct service_spec *spec, const char *name,
                               const char *assignment)
{
    for (size_t i = 0; i < spec->expect_count; i++)
        if (text_equal(expectation_variable(spec->expect[i].key), name))
            return true;
    return variable_is_relevant(assignment);
}

static char *environment_of(const cJSON *pod, const cJSON *container,
                            const struct service_spec *spec)
{
    struct strbuf lines = {0};
    const cJSON *variables = api_find(container, "env");
    FOR_EACH_ITEM(variable, variables)
    {
        const char *name = api_text(variable, "name"), *value = variable_value(pod, variable);
        char *assignment =
            name && value && !strpbrk(value, "$\n") ? mem_printf("%s=%s", name, value) : NULL;
        if (assignment && is_wanted_variable(spec, name, assignment))
            strbuf_printf(&lines, "%s\n", assignment);
        free(assignment);
    }
    return strbuf_take(&lines);
}

static struct pod_command read_container(const struct profiles *profiles, const cJSON *pod,
                                         const cJSON *container, const struct service_spec *spec)
{
    char *line = command_of(pod, container);
    const struct engine *engine = profiles_detect(profiles, line);
    const char *image = api_text(container, "image");
    bool has_branches = strstr(line, " then ") || strstr(line, " esac");
    struct pod_command command = {
        .container = mem_strdup(api_text(container, "name")),
        .has_accelerator = has_accelerator(container),
        .engine = has_branches && strstr(line, "ray ") ? NULL : engine,
        .environment = environment_of(pod, container, spec),
    };
    /* An engine's image with a command of its own may as well be a client or a download. */
    command.is_server = engine || ray_node_stays(line) ||
                        (command.has_accelerator && image && profiles_detect(profiles, image));
    if (has_branches || strchr(line, '$'))
        free(line);
    else
        command.command_line = line;
    return command;
}

struct pod_command pod_command_read(const struct profiles *profiles, const cJSON *pod,
                                    const struct service_spec *spec)
{
    struct pod_command best = {0};
    const cJSON *containers = api_find(pod, "spec.containers");
    FOR_EACH_ITEM(container, containers)
    {
        struct pod_command own = read_container(profiles, pod, container, spec);
        if (best.container &&
            2 * own.is_server + own.has_accelerator <= 2 * best.is_server + best.has_accelerator) {
            pod_command_clear(&own);
            continue;
        }
        pod_command_clear(&best);
        best = own;
    }
    return best;
}

void pod_command_clear(struct pod_command *command)
{
    free(command->container);
    free(command->command_line);
    free(command->environment);
}
