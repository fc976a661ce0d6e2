#include "base/news.h"

void news_init(struct news *news)
{
    pthread_mutex_init(&news->lock, NULL);
    news->listeners = NULL;
}

void news_destroy(struct news *news)
{
    pthread_mutex_destroy(&news->lock);
}

void news_join(struct news *news, struct listener *listener)
{
    pthread_mutex_lock(&news->lock);
    listener->next = news->listeners;
    news->listeners = listener;
    pthread_mutex_unlock(&news->lock);
}

void news_leave(struct news *news, struct listener *listener)
{
    pthread_mutex_lock(&news->lock);
    struct listener **link = &news->listeners;
    while (*link != listener)
        link = &(*link)->next;
    *link = listener->next;
    pthread_mutex_unlock(&news->lock);
}

void news_tell(struct news *news)
{
    pthread_mutex_lock(&news->lock);
    for (struct listener *listener = news->listeners; listener; listener = listener->next)
        waker_wake(&listener->waker);
    pthread_mutex_unlock(&news->lock);
}
