/* Docker and Podman. Discovery reads the lines "container ID NAME IMAGE COMMAND". */
#include <string.h>

#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/collect/host/wrapper.h"
#include "core/collect/shell/remote.h"
#include "core/collect/shell/tokens.h"
#include "core/kinds/candidates.h"
#include "core/kinds/container/container_source.h"
#include "core/kinds/manager.h"

struct container_row {
    const char *id;
    const char *name;
    const char *command; /* Its image first. */
};

static bool is_wrapped(const struct candidates *search, const struct container_row *container)
{
    const char *wrappers = strbuf_text(&search->wrappers);
    char *image = mem_strndup(container->command, strcspn(container->command, " :"));
    char *rest = mem_strdup(wrappers);
    bool is_named = false;
    char *at = rest;
    for (const char *command; !is_named && (command = tokens_line(&at));) {
        struct wrapper wrapper;
        wrapper_parse(command, &wrapper);
        is_named =
            *wrapper.name && !strchr(wrapper.name, '%')
                ? text_equal(wrapper.name, container->name)
                : strstr(command, strrchr(image, '/') ? strrchr(image, '/') + 1 : image) != NULL;
    }
    free(rest);
    free(image);
    return is_named;
}

static void take_container(struct candidates *search, char *line)
{
    struct container_row row = {.id = tokens_word(&line)};
    row.name = tokens_word(&line);
    row.command = line;
    for (char *quote = line; (quote = strchr(quote, '"'));)
        *quote = ' ';
    if (!*row.id || *row.name == '-')
        return;
    bool serves = profiles_detect(search->profiles, row.command) != NULL;
    for (size_t i = 0; i < search->server_count; i++) {
        if (search->servers[i] && strstr(search->servers[i]->cgroup, row.id)) {
            search->servers[i] = NULL;
            serves = true;
        }
    }
    if (serves && !is_wrapped(search, &row))
        candidates_add(search, SERVICE_CONTAINER, row.name);
}

static void list(struct candidates *search)
{
    for (size_t i = 0; i < search->line_count; i++) {
        char *line = search->lines[i];
        if (tokens_skip(&line, "container "))
            take_container(search, line);
    }
}

static void set_variables(const struct watched_service *service, struct strbuf *script)
{
    const char *engine = container_engine(container_of(service));
    remote_set(script, "tool", engine ? engine : "docker");
}

static void describe(const struct control *control, struct strbuf *commands)
{
    strbuf_printf(commands, "docker (or podman) %s ", control->verb_word);
    strbuf_shell_word(commands, control->spec->source);
}

static void explain_rights(const struct control *control, const char *refusal, struct strbuf *fix)
{
    (void)refusal;
    strbuf_printf(fix, "\nTo allow it, run on %s: usermod -aG docker %s", control->host,
                  control->login);
}

const struct manager container_manager = {
    .counts_restarts = true,
    .has_own_ports = true,
    .scripts = "containers.sh",
    .add_parts = container_source_add,
    .list = list,
    .doctor_script = "examine_containers.sh",
    .control_script = "control_container.sh",
    .set_variables = set_variables,
    .describe = describe,
    .explain_rights = explain_rights,
};
