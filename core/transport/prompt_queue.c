#include "core/transport/prompt_queue.h"

#include <sys/queue.h>

#include <openssl/crypto.h>
#include <string.h>

#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/base/timer.h"

enum { MAX_WRONG_REPLIES = 3 };

struct prompt_queue {
    struct prompter prompter;
    struct timer *timer;
    TAILQ_HEAD(, topic) topics;
    struct topic *open;
};

struct topic {
    struct prompt prompt;
    struct prompt_queue *queue;
    TAILQ_ENTRY(topic) node;
    TAILQ_HEAD(, asking) askings; /* Those that wait for the user. */
    char *name;
    char *text;
    bool settled;
    char *reply;
    int wrong_replies;
};

struct asking {
    struct question question;
    struct topic *topic; /* NULL once the reply is on its way. */
    TAILQ_ENTRY(asking) node;
    struct timer *timer;
    char *reply;
};

void secret_free(char *secret)
{
    if (secret)
        OPENSSL_cleanse(secret, strlen(secret));
    free(secret);
}

static void free_topic(struct topic *topic)
{
    TAILQ_REMOVE(&topic->queue->topics, topic, node);
    free(topic->name);
    free(topic->text);
    secret_free(topic->reply);
    free(topic);
}

static void show_next(void *context)
{
    struct prompt_queue *queue = context;
    struct topic *topic;
    TAILQ_FOREACH (topic, &queue->topics, node)
        if (!queue->open && !TAILQ_EMPTY(&topic->askings))
            queue->open = topic;
    if (queue->open)
        queue->prompter.ask(queue->prompter.context, &queue->open->prompt);
}

static void schedule(struct prompt_queue *queue)
{
    if (!queue->open)
        timer_call(queue->timer, show_next, 0);
}

static void deliver(void *context)
{
    struct asking *asking = context;
    timer_free_then(asking->timer, free);
    asking->question.answered(asking->question.context, asking->reply);
    secret_free(asking->reply);
}

static void send_reply(struct asking *asking, const char *reply)
{
    asking->topic = NULL;
    asking->reply = mem_strdup(reply);
    timer_call(asking->timer, deliver, 0);
}

static void take_answer(struct prompt *prompt, const char *reply)
{
    struct topic *topic = (struct topic *)prompt;
    if (reply && topic->name && !*reply)
        reply = NULL;
    if (prompt->kind == PROMPT_CONFIRM && !text_equal(reply, "yes"))
        reply = NULL;
    topic->queue->open = NULL;
    schedule(topic->queue);
    topic->settled = true;
    topic->reply = mem_strdup(reply);
    for (struct asking *asking; (asking = TAILQ_FIRST(&topic->askings));) {
        TAILQ_REMOVE(&topic->askings, asking, node);
        send_reply(asking, reply);
    }
    if (!topic->name)
        free_topic(topic);
}

struct prompt_queue *prompt_queue_new(uv_loop_t *loop, const struct prompter *prompter)
{
    struct prompt_queue *queue = mem_alloc(1, sizeof *queue);
    TAILQ_INIT(&queue->topics);
    queue->prompter = *prompter;
    queue->timer = timer_new(loop, NULL, queue);
    return queue;
}

void prompt_queue_close(struct prompt_queue *queue)
{
    while (!TAILQ_EMPTY(&queue->topics))
        /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): TAILQ_REMOVE has moved the head. */
        free_topic(TAILQ_FIRST(&queue->topics));
    timer_free_then(queue->timer, free);
}

bool prompt_queue_have_user(const struct prompt_queue *queue)
{
    return queue->prompter.ask != NULL;
}

static struct topic *find_topic(const struct prompt_queue *queue, const char *name)
{
    struct topic *topic;
    TAILQ_FOREACH (topic, &queue->topics, node)
        if (name && text_equal(topic->name, name))
            return topic;
    return NULL;
}

static void word_prompt(struct topic *topic, const struct question *question)
{
    struct strbuf text = {0};
    strbuf_puts(&text, topic->wrong_replies ? "That was not accepted.\n" : "");
    text_clean_lines(&text, question->text, strlen(question->text));
    while (text.length && strchr(" \n", text.data[text.length - 1]))
        strbuf_truncate(&text, text.length - 1);
    free(topic->text);
    topic->text = strbuf_take(&text);
    topic->prompt = (struct prompt){question->kind, topic->text, take_answer};
}

struct asking *prompt_queue_ask(struct prompt_queue *queue, const struct question *question)
{
    struct asking *asking = mem_alloc(1, sizeof *asking);
    asking->question = *question;
    asking->timer = timer_new(timer_loop(queue->timer), NULL, asking);
    struct topic *topic = find_topic(queue, question->topic);
    if (!prompt_queue_have_user(queue) || (topic && topic->settled)) {
        send_reply(asking, topic ? topic->reply : NULL);
        return asking;
    }
    if (!topic) {
        topic = mem_alloc(1, sizeof *topic);
        *topic = (struct topic){.queue = queue, .name = mem_strdup(question->topic)};
        TAILQ_INIT(&topic->askings);
        TAILQ_INSERT_TAIL(&queue->topics, topic, node);
    }
    if (TAILQ_EMPTY(&topic->askings))
        word_prompt(topic, question);
    asking->topic = topic;
    TAILQ_INSERT_TAIL(&topic->askings, asking, node);
    schedule(queue);
    return asking;
}

void asking_cancel(struct asking *asking)
{
    if (!asking)
        return;
    struct topic *topic = asking->topic;
    secret_free(asking->reply);
    timer_free_then(asking->timer, free);
    if (!topic)
        return;
    TAILQ_REMOVE(&topic->askings, asking, node);
    if (!TAILQ_EMPTY(&topic->askings))
        return;
    struct prompt_queue *queue = topic->queue;
    if (queue->open == topic) {
        queue->open = NULL;
        if (queue->prompter.withdraw)
            queue->prompter.withdraw(queue->prompter.context, &topic->prompt);
        schedule(queue);
    }
    free_topic(topic);
}

void prompt_queue_reject(struct prompt_queue *queue, const char *name, const char *reply)
{
    struct topic *topic = find_topic(queue, name);
    if (!topic || !reply || !text_equal(topic->reply, reply))
        return;
    secret_free(topic->reply);
    topic->reply = NULL;
    topic->settled = ++topic->wrong_replies >= MAX_WRONG_REPLIES;
}

void prompt_queue_forget_refusals(struct prompt_queue *queue)
{
    for (struct topic *topic = TAILQ_FIRST(&queue->topics), *next; topic; topic = next) {
        next = TAILQ_NEXT(topic, node);
        if (topic->settled && !topic->reply)
            free_topic(topic);
    }
}

char *prompt_queue_topic_for(const char *account, const char *text)
{
    if (strcasestr(text, "password") && !strcasestr(text, "one-time") && !strstr(text, "OTP"))
        return mem_printf("%s %s", account, text);
    return NULL;
}
