#include "core/transport/interview.h"

#include <openssl/crypto.h>
#include <string.h>

#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/base/timer.h"
#include "core/transport/list.h"

enum { MAX_WRONG_REPLIES = 3 };

struct interview {
    struct prompter prompter;
    struct timer *timer;
    struct list topics;
    struct topic *open;
};

struct topic {
    struct prompt prompt;
    struct interview *interview;
    struct list_node node;
    struct list askings; /* Those that wait for the user. */
    char *name;
    char *text;
    bool settled;
    char *reply;
    int wrong_replies;
};

struct asking {
    struct question question;
    struct topic *topic; /* NULL once the reply is on its way. */
    struct list_node node;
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
    list_remove(&topic->interview->topics, &topic->node);
    free(topic->name);
    free(topic->text);
    secret_free(topic->reply);
    free(topic);
}

static void show_next(void *context)
{
    struct interview *interview = context;
    for (struct list_node *node = interview->topics.first; node && !interview->open;
         node = node->next)
        if (((struct topic *)node->item)->askings.first)
            interview->open = node->item;
    if (interview->open)
        interview->prompter.ask(interview->prompter.context, &interview->open->prompt);
}

static void schedule(struct interview *interview)
{
    if (!interview->open)
        timer_call(interview->timer, show_next, 0);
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
    topic->interview->open = NULL;
    schedule(topic->interview);
    topic->settled = true;
    topic->reply = mem_strdup(reply);
    for (struct asking *asking; (asking = list_first(&topic->askings));) {
        list_remove(&topic->askings, &asking->node);
        send_reply(asking, reply);
    }
    if (!topic->name)
        free_topic(topic);
}

struct interview *interview_new(uv_loop_t *loop, const struct prompter *prompter)
{
    struct interview *interview = mem_alloc(1, sizeof *interview);
    interview->prompter = *prompter;
    interview->timer = timer_new(loop, NULL, interview);
    return interview;
}

void interview_close(struct interview *interview)
{
    while (interview->topics.first)
        free_topic(list_first(&interview->topics));
    timer_free_then(interview->timer, free);
}

bool interview_have_user(const struct interview *interview)
{
    return interview->prompter.ask != NULL;
}

static struct topic *find_topic(const struct interview *interview, const char *name)
{
    for (struct list_node *node = interview->topics.first; node && name; node = node->next)
        if (text_equal(((struct topic *)node->item)->name, name))
            return node->item;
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

struct asking *interview_ask(struct interview *interview, const struct question *question)
{
    struct asking *asking = mem_alloc(1, sizeof *asking);
    asking->question = *question;
    asking->timer = timer_new(timer_loop(interview->timer), NULL, asking);
    struct topic *topic = find_topic(interview, question->topic);
    if (!interview_have_user(interview) || (topic && topic->settled)) {
        send_reply(asking, topic ? topic->reply : NULL);
        return asking;
    }
    if (!topic) {
        topic = mem_alloc(1, sizeof *topic);
        *topic = (struct topic){.interview = interview, .name = mem_strdup(question->topic)};
        list_append(&interview->topics, &topic->node, topic);
    }
    if (!topic->askings.first)
        word_prompt(topic, question);
    asking->topic = topic;
    list_append(&topic->askings, &asking->node, asking);
    schedule(interview);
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
    list_remove(&topic->askings, &asking->node);
    if (topic->askings.first)
        return;
    struct interview *interview = topic->interview;
    if (interview->open == topic) {
        interview->open = NULL;
        if (interview->prompter.withdraw)
            interview->prompter.withdraw(interview->prompter.context, &topic->prompt);
        schedule(interview);
    }
    free_topic(topic);
}

void interview_reject(struct interview *interview, const char *name, const char *reply)
{
    struct topic *topic = find_topic(interview, name);
    if (!topic || !reply || !text_equal(topic->reply, reply))
        return;
    secret_free(topic->reply);
    topic->reply = NULL;
    topic->settled = ++topic->wrong_replies >= MAX_WRONG_REPLIES;
}

void interview_forget_refusals(struct interview *interview)
{
    for (struct list_node *node = interview->topics.first, *next; node; node = next) {
        struct topic *topic = node->item;
        next = node->next;
        if (topic->settled && !topic->reply)
            free_topic(topic);
    }
}

char *interview_topic_for(const char *account, const char *text)
{
    if (strcasestr(text, "password") && !strcasestr(text, "one-time") && !strstr(text, "OTP"))
        return mem_printf("%s %s", account, text);
    return NULL;
}
