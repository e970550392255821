#include "core/engines/settings/ray_node.h"

#include <stdio.h>
#include <string.h>

/* What follows these words, where they name a program, with or without its folder. */
static const char *after_program(const char *command_line, const char *words)
{
    for (const char *at = command_line; (at = strstr(at, words)); at++)
        if (at == command_line || strchr(" /'\"", at[-1]))
            return at + strlen(words);
    return NULL;
}

/* What follows the flag's name, or NULL. */
static const char *after_flag(const char *flags, const char *name)
{
    for (const char *at = flags; (at = strstr(at, name)); at++)
        if (strchr(" ='\";", at[strlen(name)]))
            return at + strlen(name);
    return NULL;
}

static bool copy_value(const char *flags, const char *name, char *out, size_t size)
{
    const char *value = after_flag(flags, name);
    if (!value)
        return false;
    value += strspn(value, " ='\"");
    snprintf(out, size, "%.*s", (int)strcspn(value, " '\";"), value);
    return *out != '\0';
}

static bool parse_raylet(const char *flags, struct ray_node *node)
{
    node->is_raylet = true;
    copy_value(flags, "--node_ip_address", node->address, sizeof node->address);
    return copy_value(flags, "--gcs-address", node->cluster, sizeof node->cluster);
}

static bool parse_start(const char *flags, struct ray_node *node)
{
    copy_value(flags, "--node-ip-address", node->address, sizeof node->address);
    node->blocks = after_flag(flags, "--block") != NULL;
    if (!after_flag(flags, "--head"))
        return copy_value(flags, "--address", node->cluster, sizeof node->cluster);
    char port[8] = "6379";
    copy_value(flags, "--port", port, sizeof port);
    snprintf(node->cluster, sizeof node->cluster, "%s:%s", node->address, port);
    return true;
}

bool ray_node_parse(const char *command_line, struct ray_node *node)
{
    *node = (struct ray_node){0};
    if (!command_line)
        return false;
    const char *flags = after_program(command_line, "raylet ");
    if (flags)
        return parse_raylet(flags, node);
    flags = after_program(command_line, "ray start ");
    return flags && parse_start(flags, node);
}

bool ray_node_stays(const char *command_line)
{
    struct ray_node node;
    return ray_node_parse(command_line, &node) && (node.is_raylet || node.blocks);
}
