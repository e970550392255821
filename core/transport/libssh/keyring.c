#include "core/transport/libssh/keyring.h"

#include <openssl/evp.h>
#include <sys/queue.h>

#include <string.h>
#include <sys/stat.h>

#include "core/base/mem.h"
#include "core/base/os/thread_task.h"
#include "core/base/text.h"

struct keyring {
    uv_loop_t *loop;
    struct prompt_queue *prompt_queue;
    struct entry **entries;
    size_t count;
};

struct entry {
    struct key_file file;
    struct keyring *keyring;
    bool is_certificate;
    struct stat status;
    TAILQ_HEAD(, unlocking) unlockings;
    char *question; /* Worded as ssh words it, so that one answer serves both. */
    struct asking *asking;
    struct thread_task *task;
    char *passphrase;
    ssh_key unlocked;
};

struct unlocking {
    struct entry *entry;
    TAILQ_ENTRY(unlocking) node;
    void (*done)(void *context);
    void *context;
};

struct keyring *keyring_new(uv_loop_t *loop, struct prompt_queue *prompt_queue)
{
    struct keyring *keyring = mem_alloc(1, sizeof *keyring);
    *keyring = (struct keyring){.loop = loop, .prompt_queue = prompt_queue};
    return keyring;
}

void keyring_close(struct keyring *keyring)
{
    for (size_t i = 0; i < keyring->count; i++) {
        struct entry *entry = keyring->entries[i];
        thread_task_join(entry->task);
        secret_free(entry->passphrase);
        ssh_key_free(entry->unlocked);
        ssh_key_free(entry->file.public_key);
        ssh_key_free(entry->file.private_key);
        strbuf_free(&entry->file.blob);
        free(entry->file.path);
        free(entry->question);
        free(entry);
    }
    free(keyring->entries);
    free(keyring);
}

/* Without a callback, OpenSSL would ask on the terminal. */
static int note_lock(const char *prompt, char *buffer, size_t size, int echo, int verify,
                     void *locked)
{
    (void)prompt, (void)echo, (void)verify;
    memset(buffer, 0, size);
    *(bool *)locked = true;
    return SSH_ERROR;
}

static void complete_public(struct key_file *file)
{
    if (file->private_key) {
        ssh_key_free(file->public_key);
        file->public_key = NULL;
        ssh_pki_export_privkey_to_pubkey(file->private_key, &file->public_key);
    }
    char *text = NULL;
    strbuf_clear(&file->blob);
    if (file->public_key && ssh_pki_export_pubkey_base64(file->public_key, &text) == SSH_OK) {
        unsigned char *bytes = mem_alloc(strlen(text), 1);
        int padded = EVP_DecodeBlock(bytes, (unsigned char *)text, (int)strlen(text));
        strbuf_add(&file->blob, (char *)bytes, (size_t)padded - strlen(text + strcspn(text, "=")));
        free(bytes);
    }
    ssh_string_free_char(text);
}

static void read_key(struct key_file *file)
{
    /* An OpenSSH private key shows its public half; the file may also be only that half. */
    if (ssh_pki_import_pubkey_file(file->path, &file->public_key) != SSH_OK) {
        char *beside = mem_printf("%s.pub", file->path);
        file->public_key = NULL;
        ssh_pki_import_pubkey_file(beside, &file->public_key);
        free(beside);
    }
    const char *type = file->public_key ? ssh_key_type_to_char(ssh_key_type(file->public_key)) : "";
    if (type && text_starts_with(type, "sk-")) {
        file->foreign = true;
        return;
    }
    int status =
        ssh_pki_import_privkey_file(file->path, NULL, note_lock, &file->locked, &file->private_key);
    file->foreign = status == SSH_ERROR && !file->locked && !text_ends_with(file->path, ".pub");
}

static bool is_same_file(const struct stat *a, const struct stat *b)
{
    return a->st_ino == b->st_ino && a->st_size == b->st_size && a->st_mtime == b->st_mtime;
}

static const struct key_file *find(struct keyring *keyring, const char *path, bool is_certificate)
{
    struct stat status;
    char *public_path = mem_printf("%s.pub", path);
    bool exists = stat(path, &status) == 0 || (!is_certificate && stat(public_path, &status) == 0);
    free(public_path);
    if (!exists || !S_ISREG(status.st_mode))
        return NULL;
    for (size_t i = 0; i < keyring->count; i++) {
        const struct entry *entry = keyring->entries[i];
        if (entry->is_certificate == is_certificate && is_same_file(&entry->status, &status) &&
            text_equal(entry->file.path, path))
            return &entry->file;
    }
    struct entry *entry = mem_alloc(1, sizeof *entry);
    *entry = (struct entry){{.path = mem_strdup(path)}, keyring, is_certificate, .status = status};
    TAILQ_INIT(&entry->unlockings);
    *ARRAY_PUSH(keyring->entries, keyring->count) = entry;
    if (is_certificate)
        ssh_pki_import_cert_file(path, &entry->file.public_key);
    else
        read_key(&entry->file);
    complete_public(&entry->file);
    return &entry->file;
}

const struct key_file *keyring_key(struct keyring *keyring, const char *path)
{
    return find(keyring, path, false);
}

const struct key_file *keyring_certificate(struct keyring *keyring, const char *path)
{
    return find(keyring, path, true);
}

bool key_file_certifies(const struct key_file *certificate, const struct key_file *key)
{
    /* A certificate holds the key's fields, which follow the name of its type. */
    size_t skipped = key->blob.length > 4 ? 4U + (unsigned char)key->blob.data[3] : SIZE_MAX;
    return skipped < key->blob.length && certificate->blob.length &&
           memmem(certificate->blob.data, certificate->blob.length, key->blob.data + skipped,
                  key->blob.length - skipped);
}

static void tell_waiting(struct entry *entry)
{
    for (struct unlocking *first; (first = TAILQ_FIRST(&entry->unlockings));) {
        /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): TAILQ_REMOVE has moved the head. */
        struct unlocking unlocking = *first;
        unlocking_cancel(first);
        unlocking.done(unlocking.context);
    }
}

static void ask(struct entry *entry);

static void decrypt(void *data)
{
    struct entry *entry = data;
    ssh_pki_import_privkey_file(entry->file.path, entry->passphrase, note_lock, &(bool){false},
                                &entry->unlocked);
}

static void on_decrypted(void *data)
{
    struct entry *entry = data;
    thread_task_join(entry->task);
    entry->task = NULL;
    if (!entry->unlocked)
        prompt_queue_reject(entry->keyring->prompt_queue, entry->question, entry->passphrase);
    secret_free(entry->passphrase);
    entry->passphrase = NULL;
    if (!entry->unlocked) {
        ask(entry);
        return;
    }
    entry->file.private_key = entry->unlocked;
    entry->file.locked = false;
    entry->unlocked = NULL;
    if (!entry->file.public_key)
        complete_public(&entry->file);
    tell_waiting(entry);
}

static void on_answer(void *context, const char *reply)
{
    struct entry *entry = context;
    entry->asking = NULL;
    if (!reply) {
        tell_waiting(entry);
        return;
    }
    entry->passphrase = mem_strdup(reply);
    entry->task = thread_task_start(entry->keyring->loop, decrypt, on_decrypted, entry);
}

static void ask(struct entry *entry)
{
    if (TAILQ_EMPTY(&entry->unlockings) || entry->asking || entry->task)
        return;
    if (!entry->question)
        entry->question = mem_printf("Enter passphrase for key '%.100s': ", entry->file.path);
    entry->asking = prompt_queue_ask(
        entry->keyring->prompt_queue,
        &(struct question){PROMPT_SECRET, entry->question, entry->question, on_answer, entry});
}

struct unlocking *keyring_unlock(const struct key_file *key, void (*done)(void *context),
                                 void *context)
{
    struct entry *entry = (struct entry *)key;
    struct unlocking *unlocking = mem_alloc(1, sizeof *unlocking);
    *unlocking = (struct unlocking){.entry = entry, .done = done, .context = context};
    TAILQ_INSERT_TAIL(&entry->unlockings, unlocking, node);
    ask(entry);
    return unlocking;
}

void unlocking_cancel(struct unlocking *unlocking)
{
    if (!unlocking)
        return;
    struct entry *entry = unlocking->entry;
    TAILQ_REMOVE(&entry->unlockings, unlocking, node);
    free(unlocking);
    if (TAILQ_EMPTY(&entry->unlockings)) {
        asking_cancel(entry->asking);
        entry->asking = NULL;
    }
}
