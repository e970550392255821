#include "core/transport/libssh/known_hosts.h"

#include <ctype.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <openssl/hmac.h>
#include <openssl/rand.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "core/base/files.h"
#include "core/base/mem.h"
#include "core/base/os/descriptors.h"
#include "core/base/os/thread_task.h"
#include "core/base/text.h"

enum { SALT_BYTES = 20, SALT_BASE64_BYTES = 28, MAX_TYPES_BYTES = 1024 };

struct known_hosts_search {
    known_hosts_fn *done;
    void *context;
    struct thread_task *task;
    atomic_bool stop;
    struct names files;
    char *own_file;
    char *name;
    char *bare_name; /* Without the port: OpenSSH accepts a key that is listed so, too. */
    char *type;
    char *key;
    bool learn;
    bool hash_new_names;
    bool thorough;
    struct strbuf types;
    struct known_hosts_result result;
};

struct entry {
    const char *marker;
    const char *names;
    const char *type;
    const char *key;
};

/* Only * and ? are special. A bracket is plain text, as in [gpu01]:2222. */
static bool glob_matches(const char *glob, const char *end, const char *name)
{
    struct strbuf escaped = {0};
    for (; glob < end; glob++) {
        if (*glob == '[' || *glob == '\\')
            strbuf_putc(&escaped, '\\');
        strbuf_putc(&escaped, *glob);
    }
    bool matches = fnmatch(strbuf_text(&escaped), name, FNM_CASEFOLD) == 0;
    strbuf_free(&escaped);
    return matches;
}

static char *hash_name(const unsigned char *salt, const char *name)
{
    unsigned char digest[EVP_MAX_MD_SIZE];
    unsigned char texts[2][SALT_BASE64_BYTES + 1]; /* A SHA-1 digest is as long as the salt. */
    HMAC(EVP_sha1(), salt, SALT_BYTES, (const unsigned char *)name, strlen(name), digest, NULL);
    EVP_EncodeBlock(texts[0], salt, SALT_BYTES);
    EVP_EncodeBlock(texts[1], digest, SALT_BYTES);
    return mem_printf("|1|%s|%s", texts[0], texts[1]);
}

static bool hashed_name_matches(const char *hashed, const char *name)
{
    unsigned char salt[SALT_BASE64_BYTES];
    if (strcspn(hashed + 3, "|") != SALT_BASE64_BYTES ||
        EVP_DecodeBlock(salt, (const unsigned char *)hashed + 3, SALT_BASE64_BYTES) < SALT_BYTES)
        return false;
    char *ours = hash_name(salt, name);
    bool same = text_equal(ours, hashed);
    free(ours);
    return same;
}

static bool names_cover(const char *names, const char *name)
{
    if (text_starts_with(names, "|1|"))
        return hashed_name_matches(names, name);
    bool covered = false;
    while (*names) {
        const char *end = names + strcspn(names, ",");
        bool negated = *names == '!';
        bool matches = glob_matches(names + negated, end, name);
        if (matches && negated)
            return false;
        covered |= matches;
        names = end + (*end == ',');
    }
    return covered;
}

static bool split_entry(char *line, struct entry *entry)
{
    static const char blanks[] = " \t\r\n";
    char *rest = NULL;
    const char *first = strtok_r(line, blanks, &rest);
    if (!first || *first == '#')
        return false;
    entry->marker = *first == '@' ? first : NULL;
    entry->names = entry->marker ? strtok_r(NULL, blanks, &rest) : first;
    entry->type = strtok_r(NULL, blanks, &rest);
    entry->key = strtok_r(NULL, blanks, &rest);
    return entry->names && entry->type && entry->key;
}

static enum host_key_standing weigh_entry(struct known_hosts_search *search,
                                          const struct entry *entry)
{
    bool same_key = text_equal(entry->key, search->key);
    if (text_equal(entry->marker, "@cert-authority"))
        search->result.has_authority |= names_cover(entry->names, search->name);
    if (entry->marker && !(same_key && text_equal(entry->marker, "@revoked")))
        return HOST_KEY_UNKNOWN;
    if (same_key) {
        if (!names_cover(entry->names, search->name) &&
            !names_cover(entry->names, search->bare_name))
            return HOST_KEY_UNKNOWN;
        return entry->marker ? HOST_KEY_REVOKED : HOST_KEY_KNOWN;
    }
    if ((entry->names[0] == '|' && !search->thorough) || !names_cover(entry->names, search->name))
        return HOST_KEY_UNKNOWN;
    if (search->types.length < MAX_TYPES_BYTES)
        strbuf_printf(&search->types, "%.64s,", entry->type);
    return text_equal(entry->type, search->type) ? HOST_KEY_CHANGED : HOST_KEY_OTHER_TYPE;
}

static void scan_files(struct known_hosts_search *search)
{
    char *line = NULL;
    size_t capacity = 0;
    strbuf_clear(&search->types);
    for (size_t i = 0; i < search->files.count; i++) {
        FILE *file = fopen(search->files.items[i], "re");
        for (size_t number = 1; file && !search->stop && getline(&line, &capacity, file) > 0;
             number++) {
            struct entry entry;
            enum host_key_standing standing =
                split_entry(line, &entry) ? weigh_entry(search, &entry) : HOST_KEY_UNKNOWN;
            if (standing > search->result.standing) {
                search->result.standing = standing;
                search->result.path = search->files.items[i];
                search->result.line = number;
            }
        }
        if (file)
            fclose(file);
    }
    free(line);
}

static void append_entry(const struct known_hosts_search *search, int fd)
{
    char last = '\n';
    off_t size = lseek(fd, 0, SEEK_END);
    bool ends_open = size > 0 && pread(fd, &last, 1, size - 1) == 1 && last != '\n';
    unsigned char salt[SALT_BYTES];
    char *hashed = search->hash_new_names && RAND_bytes(salt, sizeof salt) == 1
                       ? hash_name(salt, search->name)
                       : NULL;
    dprintf(fd, "%s%s %s %s\n", ends_open ? "\n" : "", hashed ? hashed : search->name, search->type,
            search->key);
    free(hashed);
}

static void run(void *data)
{
    struct known_hosts_search *search = data;
    /* Hashing a name costs a thousand times more than comparing a key, so the key goes first. */
    scan_files(search);
    if (!search->key || search->result.standing >= HOST_KEY_KNOWN)
        return;
    struct error ignored;
    int fd = -1;
    if (search->learn && search->own_file && files_make_parents(search->own_file, &ignored))
        fd = open(search->own_file, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    /* Several aliases of one host may learn its key at once. */
    for (int tries = 0; fd >= 0 && tries < 1000 && !search->stop; tries++)
        if (flock(fd, LOCK_EX | LOCK_NB) == 0 || usleep(1000) != 0)
            break;
    search->thorough = true;
    scan_files(search);
    if (search->learn && search->result.standing == HOST_KEY_UNKNOWN && !search->stop) {
        search->result.standing = HOST_KEY_KNOWN;
        if (fd >= 0)
            append_entry(search, fd);
    }
    descriptors_close(&fd);
}

static void on_done(void *data)
{
    struct known_hosts_search *search = data;
    search->result.name = search->name;
    search->result.types = strbuf_text(&search->types);
    search->done(search->context, &search->result);
    known_hosts_cancel(search);
}

static char *lower_case(const char *text)
{
    char *lower = mem_strndup(text, strlen(text));
    for (char *byte = lower; *byte; byte++)
        *byte = (char)tolower((unsigned char)*byte);
    return lower;
}

struct known_hosts_search *known_hosts_search(uv_loop_t *loop, const struct ssh_settings *settings,
                                              const struct host_key *key, bool learn,
                                              known_hosts_fn *done, void *context)
{
    const char *alias = ssh_settings_get(settings, "hostkeyalias");
    const char *port = ssh_settings_get(settings, "port");
    struct known_hosts_search *search = mem_alloc(1, sizeof *search);
    search->done = done;
    search->context = context;
    ssh_settings_paths(settings, "userknownhostsfile", &search->files);
    search->own_file = search->files.count ? search->files.items[0] : NULL;
    search->result.path = search->own_file;
    ssh_settings_paths(settings, "globalknownhostsfile", &search->files);
    search->bare_name = lower_case(alias ? alias : ssh_settings_get(settings, "hostname"));
    search->name = alias || text_equal(port, "22") ? mem_strdup(search->bare_name)
                                                   : mem_printf("[%s]:%s", search->bare_name, port);
    search->type = key ? mem_strdup(key->type) : NULL;
    search->key = key ? mem_strdup(key->base64) : NULL;
    search->learn = learn;
    search->hash_new_names = ssh_settings_is_on(settings, "hashknownhosts");
    search->task = thread_task_start(loop, run, on_done, search);
    return search;
}

void known_hosts_cancel(struct known_hosts_search *search)
{
    if (!search)
        return;
    search->stop = true;
    thread_task_join(search->task);
    names_clear(&search->files);
    free(search->name);
    free(search->bare_name);
    free(search->type);
    free(search->key);
    strbuf_free(&search->types);
    free(search);
}
