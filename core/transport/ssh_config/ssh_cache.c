#include "core/transport/ssh_config/ssh_cache.h"

#include <errno.h>
#include <glob.h>
#include <inttypes.h>
#include <pwd.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/base/files.h"
#include "core/base/hash.h"
#include "core/base/mem.h"
#include "core/base/text.h"

enum {
    FRESH_MS = 1000,
    MAX_INCLUDE_DEPTH = 16,
    MAX_FILES = 4096,
    MAX_CONFIG_BYTES = 16 << 20,
    MAX_ENTRY_BYTES = 1 << 20,
};

#define TRAILER "end\n"

struct ssh_cache {
    const char *config;
    bool looked;
    uint64_t looked_ms;
    uint64_t stamp;
};

struct config_scan {
    uint64_t hash;
    bool cacheable;
    size_t files;
    const char *include_folder;
};

static void mix(uint64_t *hash, const char *text)
{
    *hash = hash_bytes(*hash, text, strlen(text) + 1);
}

static void mix_number(uint64_t *hash, int64_t number)
{
    char text[24];
    snprintf(text, sizeof text, "%" PRId64, number);
    mix(hash, text);
}

static void scan_file(struct config_scan *scan, const char *path, int depth);

static void scan_includes(struct config_scan *scan, const char *rest, int depth)
{
    struct names patterns = {0};
    struct error ignored;
    if (!names_split_words(rest, &patterns, &ignored) || strchr(rest, '%'))
        scan->cacheable = false;
    for (size_t i = 0; i < patterns.count && scan->cacheable; i++) {
        const char *word = patterns.items[i];
        char *pattern = mem_printf("%s%s", strchr("/~", *word) ? "" : scan->include_folder, word);
        glob_t found = {0};
        if (glob(pattern, GLOB_TILDE, NULL, &found) == 0)
            for (size_t k = 0; k < found.gl_pathc; k++)
                scan_file(scan, found.gl_pathv[k], depth + 1);
        globfree(&found);
        free(pattern);
    }
    names_clear(&patterns);
}

static void scan_line(struct config_scan *scan, char *line, int depth)
{
    line += strspn(line, " \t\"");
    size_t length = strcspn(line, " \t=\"");
    if (*line == '#' || !line[length])
        return;
    line[length] = '\0';
    const char *rest = line + length + 1 + strspn(line + length + 1, " \t=");
    bool looks_outside =
        strstr(rest, "${") ||
        (strcasecmp(line, "match") == 0 &&
         (strcasestr(rest, "exec") || strcasestr(rest, "localnetwork"))) ||
        (strcasecmp(line, "canonicalizehostname") == 0 && strncasecmp(rest, "no", 2) != 0);
    if (looks_outside)
        scan->cacheable = false;
    else if (strcasecmp(line, "include") == 0)
        scan_includes(scan, rest, depth);
}

static void scan_file(struct config_scan *scan, const char *path, int depth)
{
    struct stat status;
    mix(&scan->hash, path);
    if (stat(path, &status) != 0) {
        scan->cacheable &= errno == ENOENT;
        return;
    }
    struct strbuf text = {0};
    struct error ignored;
    scan->cacheable = scan->cacheable && depth <= MAX_INCLUDE_DEPTH && ++scan->files <= MAX_FILES &&
                      S_ISREG(status.st_mode) &&
                      files_read(path, MAX_CONFIG_BYTES, &text, &ignored) &&
                      strlen(strbuf_text(&text)) == text.length;
    mix_number(&scan->hash, status.st_mode); /* ssh refuses a file that others may write. */
    mix_number(&scan->hash, status.st_uid);
    mix(&scan->hash, strbuf_text(&text));
    char *rest = NULL;
    for (char *line = text.data ? strtok_r(text.data, "\r\n", &rest) : NULL;
         line && scan->cacheable; line = strtok_r(NULL, "\r\n", &rest))
        scan_line(scan, line, depth);
    strbuf_free(&text);
}

/* Gives whether it is the system's own, whose config is in /etc/ssh. */
static bool scan_program(struct config_scan *scan)
{
    char *folders = mem_strdup(getenv("PATH") ? getenv("PATH") : "");
    char *rest = NULL;
    bool found = false;
    bool is_system = false;
    for (char *folder = strtok_r(folders, ":", &rest); folder && !found;
         folder = strtok_r(NULL, ":", &rest)) {
        char *path = mem_printf("%s/ssh", folder);
        struct stat status;
        found = access(path, X_OK) == 0 && stat(path, &status) == 0;
        if (found) {
            mix_number(&scan->hash, status.st_mtime);
            mix_number(&scan->hash, status.st_size);
            is_system = text_equal(folder, "/usr/bin") || text_equal(folder, "/bin");
        }
        free(path);
    }
    free(folders);
    return is_system;
}

static uint64_t take_stamp(const char *config)
{
    const struct passwd *user = getpwuid(getuid());
    if (!user)
        return 0;
    char *own_config = mem_printf("%s/.ssh/config", user->pw_dir);
    char machine[256] = "";
    gethostname(machine, sizeof machine - 1);
    struct config_scan scan = {HASH_START, .include_folder = "~/.ssh/"};
    mix(&scan.hash, machine);
    mix(&scan.hash, user->pw_name);
    mix(&scan.hash, own_config);
    scan.cacheable = scan_program(&scan); /* A wrapper or another build reads who knows what. */
    scan_file(&scan, config ? config : own_config, 0);
    scan.include_folder = "/etc/ssh/";
    if (!config)
        scan_file(&scan, "/etc/ssh/ssh_config", 0);
    free(own_config);
    return scan.cacheable ? scan.hash : 0;
}

struct ssh_cache *ssh_cache_new(const char *config)
{
    struct ssh_cache *cache = mem_alloc(1, sizeof *cache);
    cache->config = config;
    return cache;
}

void ssh_cache_free(struct ssh_cache *cache)
{
    free(cache);
}

uint64_t ssh_cache_stamp(struct ssh_cache *cache, uint64_t now_ms)
{
    if (!cache->looked || now_ms - cache->looked_ms >= FRESH_MS)
        *cache = (struct ssh_cache){cache->config, true, now_ms, take_stamp(cache->config)};
    return cache->stamp;
}

static char *entry_path(const struct names *arguments)
{
    uint64_t hash = HASH_START;
    for (size_t i = 0; i < arguments->count; i++)
        mix(&hash, arguments->items[i]);
    char name[32];
    snprintf(name, sizeof name, "ssh/%016" PRIx64, hash);
    return files_cache_path(name);
}

static char *entry_header(uint64_t stamp, const struct names *arguments)
{
    struct strbuf header = {0};
    strbuf_printf(&header, "coldwatch-ssh-settings 1 %016" PRIx64, stamp);
    for (size_t i = 0; i < arguments->count; i++) {
        strbuf_putc(&header, ' ');
        strbuf_shell_word(&header, arguments->items[i]);
    }
    strbuf_putc(&header, '\n');
    return strbuf_take(&header);
}

char *ssh_cache_get(uint64_t stamp, const struct names *arguments)
{
    if (!stamp)
        return NULL;
    char *path = entry_path(arguments);
    char *header = entry_header(stamp, arguments);
    struct strbuf entry = {0};
    struct error ignored;
    struct stat status;
    char *text = NULL;
    /* An entry can name a ProxyCommand, so it must be as private as the config. */
    if (stat(path, &status) == 0 && status.st_uid == getuid() && !(status.st_mode & 022) &&
        files_read(path, MAX_ENTRY_BYTES, &entry, &ignored) &&
        text_starts_with(strbuf_text(&entry), header) &&
        text_ends_with(strbuf_text(&entry) + strlen(header), "\n" TRAILER))
        text = mem_strndup(entry.data + strlen(header),
                           strlen(entry.data) - strlen(header) - strlen(TRAILER));
    strbuf_free(&entry);
    free(header);
    free(path);
    return text;
}

void ssh_cache_put(uint64_t stamp, const struct names *arguments, const char *text)
{
    if (!stamp)
        return;
    char *path = entry_path(arguments);
    char *draft = mem_printf("%s.XXXXXX", path);
    char *header = entry_header(stamp, arguments);
    struct error ignored;
    int fd = files_make_parents(path, &ignored) ? mkstemp(draft) : -1;
    if (fd >= 0) {
        bool written = dprintf(fd, "%s%s" TRAILER, header, text) > 0;
        if (close(fd) != 0 || !written || rename(draft, path) != 0)
            unlink(draft);
    }
    free(header);
    free(draft);
    free(path);
}
