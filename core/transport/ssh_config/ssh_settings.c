#include "core/transport/ssh_config/ssh_settings.h"

#include <pwd.h>
#include <string.h>
#include <unistd.h>

#include "core/base/mem.h"
#include "core/base/os/descriptors.h"
#include "core/base/text.h"
#include "core/base/unknown.h"

enum { DEFAULT_CONNECT_MS = 8000, MAX_CONNECT_S = 600 };

struct setting_line {
    const char *key;
    const char *value;
};

struct ssh_settings {
    char *text; /* Cut up into the keys and values. */
    struct setting_line *lines;
    size_t count;
    char *alias;
};

char *ssh_escape_tokens(const char *text)
{
    struct strbuf escaped = {0};
    for (; *text; text++)
        strbuf_add(&escaped, *text == '%' ? "%%" : text, *text == '%' ? 2 : 1);
    return strbuf_take(&escaped);
}

static char *identity_option(const char *path)
{
    char *escaped = ssh_escape_tokens(path);
    struct strbuf option = {0};
    strbuf_puts(&option, "-oIdentityFile=\"");
    for (const char *byte = escaped; *byte; byte++)
        strbuf_printf(&option, "%s%c", strchr("\"\\", *byte) ? "\\" : "", *byte);
    strbuf_putc(&option, '"');
    free(escaped);
    return strbuf_take(&option);
}

void ssh_settings_arguments(const struct host_spec *host, const char *config, bool with_jump,
                            struct names *arguments)
{
    names_add(arguments, "ssh");
    if (config)
        names_take(arguments, mem_printf("-F%s", config));
    if (host->user)
        names_take(arguments, mem_printf("-l%s", host->user));
    if (host->port)
        names_take(arguments, mem_printf("-p%d", host->port));
    if (host->jump && with_jump)
        names_take(arguments, mem_printf("-J%s", host->jump));
    if (host->identity) {
        names_take(arguments, identity_option(host->identity));
        names_add(arguments, "-oIdentitiesOnly=yes");
    }
}

const char *ssh_settings_destination(const struct host_spec *host)
{
    return host->address ? host->address : host->name;
}

bool ssh_settings_check(const struct host_spec *host, struct error *error)
{
    const char *destination = ssh_settings_destination(host);
    if (destination[0] == '-' || strpbrk(destination, "'`\"$\\;&<>|(){} \t\n"))
        return error_set(error, "\"%s\" cannot be an ssh destination; give the host an \"address\"",
                         destination);
    if (host->user && strpbrk(host->user, "'`\";&<>|(){}\t\n"))
        return error_set(error, "\"%s\" cannot be a user's name; correct \"user\"", host->user);
    return true;
}

struct ssh_settings *ssh_settings_parse(const char *text, const char *destination)
{
    struct ssh_settings *settings = mem_alloc(1, sizeof *settings);
    const char *at = strrchr(destination, '@');
    settings->alias = mem_strdup(at ? at + 1 : destination);
    settings->text = mem_strdup(text);
    char *rest = NULL;
    for (char *line = strtok_r(settings->text, "\n", &rest); line;
         line = strtok_r(NULL, "\n", &rest)) {
        char *space = strchr(line, ' ');
        if (!space)
            continue;
        *space = '\0';
        *ARRAY_PUSH(settings->lines, settings->count) = (struct setting_line){line, space + 1};
    }
    if (ssh_settings_get(settings, "hostname") && ssh_settings_get(settings, "user") &&
        is_known(text_to_int(ssh_settings_get(settings, "port") ? ssh_settings_get(settings, "port")
                                                                : "")))
        return settings;
    ssh_settings_free(settings);
    return NULL;
}

void ssh_settings_free(struct ssh_settings *settings)
{
    if (!settings)
        return;
    free(settings->text);
    free(settings->lines);
    free(settings->alias);
    free(settings);
}

static const char *find(const struct ssh_settings *settings, const char *key)
{
    for (size_t i = 0; i < settings->count; i++)
        if (strcmp(settings->lines[i].key, key) == 0)
            return settings->lines[i].value;
    return NULL;
}

const char *ssh_settings_get(const struct ssh_settings *settings, const char *key)
{
    const char *value = find(settings, key);
    return text_equal(value, "none") ? NULL : value;
}

bool ssh_settings_is_on(const struct ssh_settings *settings, const char *key)
{
    const char *value = ssh_settings_get(settings, key);
    return value && !text_equal(value, "no") && !text_equal(value, "false");
}

int64_t ssh_settings_connect_ms(const struct ssh_settings *settings)
{
    const char *value = ssh_settings_get(settings, "connecttimeout");
    int64_t seconds = value ? text_to_int(value) : UNKNOWN;
    return seconds > 0 && seconds <= MAX_CONNECT_S ? seconds * 1000 : DEFAULT_CONNECT_MS;
}

static void add_local_token(char token, struct strbuf *out)
{
    char name[256] = "";
    if (token == 'l' || token == 'L') {
        gethostname(name, sizeof name - 1);
        strbuf_add(out, name, token == 'L' ? strcspn(name, ".") : strlen(name));
    } else if (token == 'i') {
        strbuf_printf(out, "%lu", (unsigned long)getuid());
    } else if (token == 'd' || token == 'u') {
        const struct passwd *user = getpwuid(getuid()); /* As ssh does, and not $HOME. */
        strbuf_puts(out, !user ? "" : token == 'd' ? user->pw_dir : user->pw_name);
    } else {
        strbuf_putc(out, token);
    }
}

static void add_token(const struct ssh_settings *settings, char token, struct strbuf *out)
{
    static const char tokens[] = "hprjkn";
    static const char *const keys[] = {"hostname", "port", "user", "proxyjump", "hostkeyalias", ""};
    const char *known = strchr(tokens, token);
    if (!known) {
        add_local_token(token, out);
        return;
    }
    const char *value = ssh_settings_get(settings, keys[known - tokens]);
    strbuf_puts(out, value ? value : token == 'j' ? "" : settings->alias);
}

static char *expand(const struct ssh_settings *settings, const char *text, bool is_path)
{
    struct strbuf out = {0};
    if (is_path && text_starts_with(text, "~/")) {
        add_local_token('d', &out);
        text++;
    }
    for (; *text; text++) {
        const char *close = is_path && text_starts_with(text, "${") ? strchr(text, '}') : NULL;
        if (close) {
            char *name = mem_strndup(text + 2, (size_t)(close - text - 2));
            const char *value = getenv(name);
            strbuf_puts(&out, value ? value : "");
            free(name);
            text = close;
        } else if (*text == '%' && text[1]) {
            add_token(settings, *++text, &out);
        } else {
            strbuf_putc(&out, *text);
        }
    }
    return strbuf_take(&out);
}

/* ssh prints a list of files with spaces between them, and does not quote those within them. */
static size_t first_path_length(const char *list)
{
    bool absolute = list[0] == '/' || list[0] == '~';
    const char *space = strchr(list, ' ');
    while (space && absolute && space[1] != '/' && space[1] != '~')
        space = strchr(space + 1, ' ');
    return space ? (size_t)(space - list) : strlen(list);
}

void ssh_settings_paths(const struct ssh_settings *settings, const char *key, struct names *paths)
{
    bool is_list = text_ends_with(key, "knownhostsfile");
    for (size_t i = 0; i < settings->count; i++) {
        const char *rest = settings->lines[i].value;
        if (!text_equal(settings->lines[i].key, key) || text_equal(rest, "none"))
            continue;
        while (*rest) {
            size_t length = is_list ? first_path_length(rest) : strlen(rest);
            char *path = mem_strndup(rest, length);
            names_take(paths, expand(settings, path, true));
            free(path);
            rest += length + (rest[length] == ' ');
        }
    }
}

char *ssh_settings_proxy_command(const struct ssh_settings *settings)
{
    const char *command = ssh_settings_get(settings, "proxycommand");
    return command ? expand(settings, command, false) : NULL;
}

char *ssh_settings_agent(const struct ssh_settings *settings)
{
    const char *value = find(settings, "identityagent");
    if (text_equal(value, "none"))
        return NULL;
    if (!value || text_equal(value, "SSH_AUTH_SOCK"))
        return mem_strdup(getenv("SSH_AUTH_SOCK"));
    if (value[0] == '$' && value[1] != '{')
        return mem_strdup(getenv(value + 1));
    return expand(settings, value, true);
}

char *ssh_settings_account(const struct ssh_settings *settings)
{
    const char *port = ssh_settings_get(settings, "port");
    const char *jump = ssh_settings_get(settings, "proxyjump");
    struct strbuf account = {0};
    strbuf_printf(&account, "%s@%s", ssh_settings_get(settings, "user"),
                  ssh_settings_get(settings, "hostname"));
    if (!text_equal(port, "22"))
        strbuf_printf(&account, ":%s", port);
    if (jump)
        strbuf_printf(&account, " via %s", jump);
    else if (ssh_settings_get(settings, "proxycommand"))
        strbuf_printf(&account, " via the ProxyCommand of %s", settings->alias);
    return strbuf_take(&account);
}

const char *ssh_settings_beyond_libssh(const struct ssh_settings *settings)
{
    static const char *const options[][2] = {
        {"pkcs11provider", "PKCS11Provider"},
        {"hostbasedauthentication", "HostbasedAuthentication"},
        {"knownhostscommand", "KnownHostsCommand"},
        {"revokedhostkeys", "RevokedHostKeys"},
        {"verifyhostkeydns", "VerifyHostKeyDNS"},
        {"nohostauthenticationforlocalhost", "NoHostAuthenticationForLocalhost"},
        {"gssapikeyexchange", "GSSAPIKeyExchange"},
        {"proxyusefdpass", "ProxyUseFdpass"},
        {"bindaddress", "BindAddress"},
        {"bindinterface", "BindInterface"},
    };
    for (size_t i = 0; i < COUNT_OF(options); i++)
        if (ssh_settings_is_on(settings, options[i][0]))
            return options[i][1];
    return NULL;
}

const char *ssh_settings_live_master(const struct ssh_settings *settings)
{
    const char *path = ssh_settings_get(settings, "controlpath");
    int fd = path ? descriptors_connect_unix(path) : -1;
    bool live = fd >= 0;
    descriptors_close(&fd);
    return live ? path : NULL;
}
