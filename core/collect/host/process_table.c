#include "core/collect/host/process_table.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <string.h>
#include <sys/socket.h>

#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/base/unknown.h"
#include "core/collect/shell/tokens.h"

/* As /proc has them: cut to 15 bytes. */
static const char *const compilers[] = {
    "as",      "c++",   "cc",       "cc1",      "cc1plus",   "cicc",  "clang",
    "clang++", "cmake", "collect2", "cudafe++", "fatbinary", "g++",   "gcc",
    "hipcc",   "ld",    "ld.gold",  "ld.lld",   "llc",       "lld",   "lto1",
    "make",    "ninja", "nvcc",     "nvlink",   "ptxas",     "rustc", "tileiras",
};
static const char *const downloaders[] = {
    "aria2c", "aws",  "azcopy",          "curl",       "gcloud", "git-lfs", "git-remote-http",
    "gsutil", "hf",   "huggingface-cli", "modelscope", "rclone", "rsync",   "s5cmd",
    "scp",    "wget",
};

static enum process_role role_of(const char *name)
{
    if (text_index(name, compilers, COUNT_OF(compilers)) >= 0 || text_starts_with(name, "clang-") ||
        text_starts_with(name, "x86_64-") || text_starts_with(name, "aarch64-"))
        return PROCESS_COMPILER;
    return text_index(name, downloaders, COUNT_OF(downloaders)) >= 0 ? PROCESS_DOWNLOADER
                                                                     : PROCESS_OTHER;
}

bool process_table_sample(char *text, int64_t *service, struct process_sample *sample)
{
    *service = tokens_next_number(&text);
    *sample = (struct process_sample){.pid = tokens_next_number(&text)};
    sample->state = *tokens_word(&text);
    sample->cpu_ms = tokens_next_number(&text);
    char *faults = tokens_word(&text); /* ALL/MAJOR */
    sample->page_faults = tokens_number(tokens_until(&faults, '/'));
    sample->major_faults = tokens_number(faults);
    sample->resident_kib = tokens_next_number(&text);
    sample->read_bytes = tokens_next_number(&text);
    sample->written_bytes = tokens_next_number(&text);
    tokens_copy_clean(sample->name, sizeof sample->name, text);
    sample->role = role_of(sample->name);
    return *service >= 0 && sample->pid > 0 && isalpha((unsigned char)sample->state);
}

/* Words of four bytes, each in the host's order: little-endian wherever there are GPUs. */
static bool read_endpoint(char *text, struct socket_sample *socket)
{
    static const unsigned char mapped_prefix[12] = {[10] = 0xff, [11] = 0xff};
    const char *hex = tokens_until(&text, ':');
    size_t size = strlen(hex) / 2;
    if ((size != 4 && size != 16) || strspn(hex, "0123456789ABCDEF") != 2 * size)
        return false;
    unsigned char bytes[16] = {0};
    for (size_t i = 0; i < size; i++)
        bytes[i ^ 3] = (unsigned char)strtoul((char[]){hex[2 * i], hex[2 * i + 1], 0}, NULL, 16);
    bool is_mapped = size == 16 && memcmp(bytes, mapped_prefix, sizeof mapped_prefix) == 0;
    socket->port = (int)(strtoul(text, NULL, 16) & UINT16_MAX);
    return inet_ntop(size == 4 || is_mapped ? AF_INET : AF_INET6,
                     bytes + (is_mapped ? sizeof mapped_prefix : 0), socket->address,
                     sizeof socket->address) != NULL;
}

bool process_table_socket(char *text, int64_t *inode, struct socket_sample *socket)
{
    int64_t service = tokens_next_number(&text);
    bool listens = text_equal(tokens_word(&text), "0A");
    char *local = tokens_word(&text);
    char *peer = tokens_word(&text);
    *inode = tokens_next_number(&text);
    *socket = (struct socket_sample){.state = listens ? SOCKET_LISTENING : SOCKET_CONNECTING,
                                     .owner = service >= 0 && service < INT16_MAX ? (int)service
                                                                                  : OWNER_UNKNOWN,
                                     .pid = UNKNOWN};
    return *inode >= 0 && read_endpoint(listens ? local : peer, socket);
}
