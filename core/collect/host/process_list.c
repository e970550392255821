#include "core/collect/host/process_list.h"

#include <string.h>

#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/collect/shell/tokens.h"

bool process_list_add(struct process_list *list, char *line)
{
    if (!tokens_skip(&line, "process "))
        return false;
    char *numbers = tokens_until(&line, '\t');
    struct listed_process process = {.pid = tokens_next_number(&numbers)};
    process.parent = tokens_next_number(&numbers);
    process.group = tokens_next_number(&numbers);
    process.start_ticks = tokens_next_number(&numbers);
    process.name = tokens_until(&line, '\t');
    process.cgroup = tokens_until(&line, '\t');
    process.output_identity = tokens_until(&line, '\t');
    process.output_path = tokens_until(&line, '\t');
    process.command_line = line;
    for (size_t length = strlen(line); length && line[length - 1] == ' ';)
        line[--length] = '\0';
    if (process.pid > 0 && process.start_ticks >= 0)
        *ARRAY_PUSH(list->items, list->count) = process;
    return true;
}

const struct listed_process *process_list_find(const struct process_list *list, int64_t pid)
{
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i].pid == pid)
            return &list->items[i];
    return NULL;
}

/* By the command line, since a script that is run by its own name lends that name to its shell. */
static bool runs_one_of(const struct listed_process *process, const char *const *names,
                        size_t count)
{
    const char *program = process->command_line + (*process->command_line == '-');
    size_t length = strcspn(program, " :");
    size_t folder = length;
    while (folder > 0 && program[folder - 1] != '/')
        folder--;
    for (size_t i = 0; i < count; i++)
        if (strlen(names[i]) == length - folder && text_starts_with(program + folder, names[i]))
            return true;
    return false;
}

bool process_is_shell(const struct listed_process *process)
{
    static const char *const names[] = {"ash",  "bash",    "dash",    "fish", "flock",
                                        "ksh",  "runuser", "sh",      "su",   "sudo",
                                        "tcsh", "time",    "timeout", "zsh"};
    return runs_one_of(process, names, COUNT_OF(names));
}

bool process_is_onlooker(const struct listed_process *process)
{
    static const char *const names[] = {
        "awk",  "cat",    "coldwatch", "egrep", "emacs", "grep", "head",  "journalctl", "less",
        "lnav", "ls",     "man",       "more",  "nano",  "nvim", "pgrep", "pkill",      "py-spy",
        "rg",   "SCREEN", "screen",    "sed",   "ssh",   "sshd", "stat",  "systemctl",  "tail",
        "tee",  "tmux",   "vi",        "view",  "vim",   "watch"};
    return runs_one_of(process, names, COUNT_OF(names)) ||
           strstr(process->command_line, "eval \"$COLDWATCH\"") ||
           strstr(process->command_line, "-v batch=") ||
           text_ends_with(process->command_line, " /bin/sh -s"); /* Our own sudo or `via`. */
}

bool variable_is_relevant(const char *assignment)
{
    static const char *const prefixes[] = {"CUDA_",         "FI_",      "GLOO_",       "MASTER_",
                                           "NCCL_",         "NVSHMEM_", "TORCH_NCCL_", "UCX_",
                                           "PYTORCH_CUDA_", "SGL_",     "SGLANG_",     "VLLM_"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (text_starts_with(assignment, prefixes[i]))
            return strchr(assignment, '=') != NULL;
    return false;
}
