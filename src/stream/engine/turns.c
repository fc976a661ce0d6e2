#include "stream/engine/turns.h"

int urgency_compare(struct urgency a, struct urgency b)
{
    if (a.priority != b.priority)
        return a.priority > b.priority ? -1 : 1;
    return (a.latency_us > b.latency_us) - (a.latency_us < b.latency_us);
}

void turns_init(struct turns *turns)
{
    *turns = (struct turns){0};
    pthread_mutex_init(&turns->lock, NULL);
}

void turns_destroy(struct turns *turns)
{
    pthread_mutex_destroy(&turns->lock);
}

static void queue_up(struct turns *turns, struct waiter *waiter)
{
    struct waiter **link = &turns->first;
    while (*link)
        link = &(*link)->next;
    *link = waiter;
    waiter->since_us = clock_monotonic_us();
    pthread_cond_init(&waiter->woken, NULL);
    while (waiter->state == WAITER_WAITING)
        pthread_cond_wait(&waiter->woken, &turns->lock);
    pthread_cond_destroy(&waiter->woken);
}

bool turns_wait(struct turns *turns, struct waiter *waiter)
{
    waiter->next = NULL;
    pthread_mutex_lock(&turns->lock);
    waiter->state = turns->held ? WAITER_WAITING : WAITER_HOLDS;
    turns->held = true;
    if (waiter->state == WAITER_WAITING)
        queue_up(turns, waiter);
    pthread_mutex_unlock(&turns->lock);
    return waiter->state == WAITER_HOLDS;
}

/* Within a priority, the earlier deadline wins. */
static bool goes_before(const struct waiter *a, const struct waiter *b)
{
    if (a->urgency.priority != b->urgency.priority)
        return a->urgency.priority > b->urgency.priority;
    return a->since_us + a->urgency.latency_us < b->since_us + b->urgency.latency_us;
}

struct waiter *turns_choose(struct turns *turns, int64_t now_us)
{
    if (!turns->first)
        return NULL;
    struct waiter **best = &turns->first;
    for (struct waiter **link = &turns->first->next; *link; link = &(*link)->next)
        if (goes_before(*link, *best))
            best = link;
    turns->passed_over = !turns->passed_over && best != &turns->first &&
                         now_us - turns->first->since_us >= TURN_PATIENCE_US;
    if (turns->passed_over)
        best = &turns->first;
    struct waiter *chosen = *best;
    *best = chosen->next;
    chosen->next = NULL;
    return chosen;
}

void turns_pass(struct turns *turns)
{
    pthread_mutex_lock(&turns->lock);
    struct waiter *next = turns->first ? turns_choose(turns, clock_monotonic_us()) : NULL;
    turns->held = next != NULL;
    if (next) {
        next->state = WAITER_HOLDS;
        pthread_cond_signal(&next->woken);
    }
    pthread_mutex_unlock(&turns->lock);
}

bool turns_are_held(struct turns *turns)
{
    pthread_mutex_lock(&turns->lock);
    bool held = turns->held;
    pthread_mutex_unlock(&turns->lock);
    return held;
}

static size_t size_of(const struct waiter *waiter)
{
    return waiter->delivery->arrival->rows.count + waiter->delivery->arrival->reject_count;
}

void turns_gather(struct turns *turns, struct waiter *holder)
{
    size_t count = 1;
    size_t rows = size_of(holder);
    struct waiter **end = &holder->next;
    pthread_mutex_lock(&turns->lock);
    for (struct waiter **link = &turns->first; *link && count < GROUP_DELIVERIES;) {
        struct waiter *waiter = *link;
        if (!waiter->delivery || urgency_compare(waiter->urgency, holder->urgency) != 0) {
            link = &waiter->next;
            continue;
        }
        rows += size_of(waiter);
        if (rows > GROUP_ROWS)
            break;
        count++;
        *link = waiter->next;
        *end = waiter;
        end = &waiter->next;
    }
    *end = NULL;
    pthread_mutex_unlock(&turns->lock);
}

void turns_dismiss(struct turns *turns, struct waiter *first)
{
    pthread_mutex_lock(&turns->lock);
    for (struct waiter *waiter = first; waiter; waiter = waiter->next) {
        waiter->state = WAITER_SERVED;
        pthread_cond_signal(&waiter->woken);
    }
    pthread_mutex_unlock(&turns->lock);
}
