#include "core/kinds/slurm/batch_script.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/mem.h"
#include "core/base/text.h"

enum { STEP_OUTPUTS_MAX = 4, TASKS_PER_NODE_MAX = 1024, WIDTH_MAX = 10 };

/* The job's own variables become Slurm's patterns, and any other a wildcard. NULL if that leaves
 * nothing that ties the file to this job. */
static char *as_pattern(const char *word)
{
    static const char *const known[][2] = {
        {"SLURM_JOB_ID", "%j"}, {"SLURM_JOBID", "%j"},     {"SLURM_JOB_NAME", "%x"},
        {"USER", "%u"},         {"SLURM_SUBMIT_DIR", "."}, {"PWD", "."},
        {"HOME", "~"}};
    struct strbuf pattern = {0};
    for (const char *at = word; *at;) {
        if (*at != '$') {
            strbuf_putc(&pattern, *at++);
            continue;
        }
        const char *name = at + 1 + (at[1] == '{'), *meaning = "*";
        size_t length = 0;
        while (isalnum((unsigned char)name[length]) || name[length] == '_')
            length++;
        for (size_t i = 0; i < COUNT_OF(known); i++)
            if (strlen(known[i][0]) == length && text_starts_with(name, known[i][0]))
                meaning = known[i][1];
        strbuf_puts(&pattern, meaning);
        at = name + length + (name[length] == '}');
    }
    const char *text = strbuf_text(&pattern);
    if (*text && !text_starts_with(text, "/dev/") && (!strchr(text, '*') || strcasestr(text, "%j")))
        return strbuf_take(&pattern);
    strbuf_free(&pattern);
    return NULL;
}

/* The value if the word at *index is that option, which then steps over it. */
static const char *option_value(const struct names *words, size_t *index, const char *letter,
                                const char *name)
{
    const char *word = words->items[*index];
    if ((text_equal(word, letter) || text_equal(word, name)) && *index + 1 < words->count)
        return words->items[++*index];
    if (text_starts_with(word, name) && text_starts_with(word + strlen(name), "="))
        return word + strlen(name) + 1;
    return letter && text_starts_with(word, letter) ? word + strlen(letter) : NULL;
}

static void add_output(struct batch_script *script, const char *word)
{
    char *pattern = as_pattern(word);
    struct names *outputs = &script->step_outputs;
    if (pattern && outputs->count < STEP_OUTPUTS_MAX && !names_has(outputs, pattern))
        names_add(outputs, pattern);
    free(pattern);
}

/* An option that is only a switch looks the same, and the program is then taken for its value. */
static bool takes_value(const char *word)
{
    return word && word[0] == '-' && !strchr(word, '=');
}

/* srun's options end at its program: the first word that follows neither srun nor an option. */
static void read_srun(struct batch_script *script, const char *command)
{
    struct names words = {0};
    names_split_words(command, &words, &(struct error){""});
    for (size_t i = 1; i < words.count; i++) {
        const char *before = words.items[i - 1], *value;
        if (!text_starts_with(words.items[i], "-") && !takes_value(before))
            break;
        if ((value = option_value(&words, &i, "-o", "--output")) ||
            (value = option_value(&words, &i, "-e", "--error")))
            add_output(script, value);
        else if ((value = option_value(&words, &i, NULL, "--ntasks-per-node")) &&
                 text_to_int(value) > 0 && text_to_int(value) <= TASKS_PER_NODE_MAX)
            script->tasks_per_node = text_to_int(value);
    }
    names_clear(&words);
}

static void read_line(struct batch_script *script, const struct profiles *profiles,
                      const char *line)
{
    line += strspn(line, " \t");
    if (*line == '#')
        return;
    const struct engine *engine = profiles_detect(profiles, line);
    const char *srun = strstr(line, "srun ");
    if (engine)
        script->engine = !script->is_server || script->engine == engine ? engine : NULL;
    script->is_server |= engine != NULL;
    script->starts_ray |= strstr(line, "ray start") != NULL;
    if (srun)
        read_srun(script, srun);
}

struct batch_script batch_script_read(const struct profiles *profiles, const char *text)
{
    struct batch_script script = {0};
    struct strbuf line = {0};
    for (const char *at = text;; at++) {
        if (at[0] == '\\' && at[1] == '\n') {
            at++;
        } else if (*at && *at != '\n') {
            strbuf_putc(&line, *at);
        } else {
            read_line(&script, profiles, strbuf_text(&line));
            strbuf_clear(&line);
        }
        if (!*at)
            break;
    }
    strbuf_free(&line);
    return script;
}

bool output_is_per_node(const char *pattern)
{
    for (const char *at = pattern; (at = strchr(at, '%')); at += *at != '\0') {
        at += 1 + strspn(at + 1, "0123456789");
        if (*at && strchr("Nnt", *at))
            return true;
    }
    return false;
}

static void add_field(struct strbuf *path, char letter, int width, const struct job_row *row,
                      const char *node, size_t node_index, size_t first_task)
{
    int64_t number = letter == 'n'                       ? (int64_t)node_index
                     : letter == 't'                     ? (int64_t)first_task
                     : letter == 'a'                     ? text_to_int(row->array_task)
                     : letter == 'A' && *row->array_task ? text_to_int(row->array_id)
                                                         : row->id;
    if (letter == 'x' || letter == 'u')
        strbuf_puts(path, letter == 'x' ? row->name : row->user);
    else if (letter == 'N' && node)
        strbuf_add(path, node, strcspn(node, "."));
    else if (strchr("jJAant", letter) && number >= 0)
        strbuf_printf(path, "%0*" PRId64 "%s", width, number, letter == 'J' ? ".*" : "");
    else
        strbuf_putc(path, letter == '%' ? '%' : '*');
}

char *output_path(const char *pattern, const struct job_row *row, const char *node,
                  size_t node_index, size_t first_task)
{
    struct strbuf path = {0};
    char
        usual[32]; /* Before 24.11, squeue gives this as the default even for a task of an array. */
    snprintf(usual, sizeof usual, "/slurm-%" PRId64 ".out", row->id);
    if (!*pattern || (*row->array_task && text_ends_with(pattern, usual)))
        pattern = *row->array_task ? "slurm-%A_%a.out" : "slurm-%j.out";
    if (*pattern != '/' && *pattern != '~')
        strbuf_printf(&path, "%s/", row->folder);
    for (const char *at = pattern; *at; at++) {
        size_t digits = *at == '%' ? strspn(at + 1, "0123456789") : 0;
        if (*at != '%' || !at[digits + 1]) {
            strbuf_putc(&path, *at);
            continue;
        }
        long width = digits ? strtol(at + 1, NULL, 10) : 0;
        at += digits + 1;
        add_field(&path, *at, width < WIDTH_MAX ? (int)width : WIDTH_MAX, row, node, node_index,
                  first_task);
    }
    return strbuf_take(&path);
}
