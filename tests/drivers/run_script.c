/* run_script SSH_CONFIG FLEET_FILE SCRIPT [INPUT]: runs a script on each host of a fleet file, and
 * prints its output and its end. With INPUT, it is a long-lived command that is sent that. */
#include <stdio.h>
#include <string.h>

#include "core/base/mem.h"
#include "core/config/selection.h"
#include "core/transport/transport.h"
#include "tui/cli/tty_prompter.h"

struct trial {
    struct link *link;
    const char *script;
    const char *input;
};

static void print_output(void *context, const char *bytes, size_t length)
{
    (void)context;
    fwrite(bytes, 1, length, stdout);
}

static void print_end(void *context, const struct command_result *result)
{
    static const char *const ends[] = {"exited", "not started", "timed out", "lost"};
    struct trial *trial = context;
    printf("[%s %d] %s (%s)\n", ends[result->end], result->exit_status, result->errors,
           link_describe(trial->link));
    link_close(trial->link);
}

static void on_status(void *context, const struct link_status *status)
{
    struct trial *trial = context;
    if (status->state == LINK_DOWN) {
        printf("[down] %s\n", status->error);
        link_close(trial->link);
        return;
    }
    struct command_request request = {.script = trial->script,
                                      .keep_input = trial->input != NULL,
                                      .output = print_output,
                                      .done = print_end,
                                      .context = trial};
    struct command *command = link_run(trial->link, &request);
    if (trial->input)
        command_write(command, trial->input, strlen(trial->input));
}

int main(int argc, char **argv)
{
    transport_serve_ssh(argc, argv);
    struct fleet_spec fleet;
    struct error error = {"usage: run_script SSH_CONFIG FLEET_FILE SCRIPT [INPUT]"};
    if (argc < 4 ||
        !selection_resolve(&(struct selection){.fleet_file = argv[2]}, &fleet, &error)) {
        fprintf(stderr, "%s\n", error.text);
        return 2;
    }
    uv_loop_t *loop = uv_default_loop();
    struct prompter prompter = tty_prompter_open(loop);
    struct transport *transport =
        transport_new(loop, &(struct transport_options){argv[1], prompter});
    struct trial *trials = mem_alloc(fleet.host_count, sizeof *trials);
    for (size_t i = 0; i < fleet.host_count; i++)
        trials[i] = (struct trial){link_open(transport, &fleet.hosts[i], on_status, &trials[i]),
                                   argv[3], argv[4]};
    uv_run(loop, UV_RUN_DEFAULT);
    transport_close(transport);
    tty_prompter_close(prompter);
    uv_run(loop, UV_RUN_DEFAULT);
    free(trials);
    fleet_spec_clear(&fleet);
    return uv_loop_close(loop) == 0 ? 0 : 1;
}
