#include "vision/scan/scan_pool.h"

#include "base/array.h"
#include "base/background.h"
#include "base/clock.h"
#include "vision/gate/gate.h"
#include "vision/scan/scan_run.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    /* A smaller network loses more to handing work between threads than it gains. */
    BYTES_WORTH_THREADS = 16 << 20,
    MAX_NETWORK_THREADS = 8,
};

struct loaded_model {
    struct cache_key key;
    struct model *model;
};

struct assignment {
    struct scan_pool *pool;
    struct scan_job *job;
    int threads;
};

void pool_init(struct scan_pool *pool, int threads)
{
    *pool = (struct scan_pool){.threads = threads > 0 ? threads : 1};
    pthread_mutex_init(&pool->lock, NULL);
    pthread_mutex_init(&pool->model_lock, NULL);
    condition_init(&pool->changed);
    pthread_cond_init(&pool->has_work, NULL);
}

void pool_rest(struct scan_pool *pool)
{
    pthread_mutex_lock(&pool->lock);
    atomic_store(&pool->stopping, true);
    pthread_cond_broadcast(&pool->has_work);
    pthread_mutex_unlock(&pool->lock);
    for (size_t i = 0; i < pool->worker_count; i++)
        pthread_join(pool->workers[i], NULL);
    cache_close(&pool->cache, pool->worker_count > 0);
    for (size_t i = 0; i < pool->job_count; i++) {
        free(pool->jobs[i]->failure);
        pool->jobs[i]->failure = NULL;
        pool->jobs[i]->state = JOB_IDLE;
    }
    for (size_t i = 0; i < pool->model_count; i++)
        model_free(pool->models[i].model);
    meter_shelf_free(&pool->meters);
    pool->worker_count = pool->model_count = pool->queued = 0;
    atomic_store(&pool->stopping, false);
}

void pool_destroy(struct scan_pool *pool)
{
    pool_rest(pool);
    for (size_t i = 0; i < pool->job_count; i++) {
        regions_free(&pool->jobs[i]->regions);
        free(pool->jobs[i]);
    }
    free((void *)pool->jobs);
    free(pool->workers);
    free(pool->models);
    pthread_cond_destroy(&pool->has_work);
    pthread_cond_destroy(&pool->changed);
    pthread_mutex_destroy(&pool->model_lock);
    pthread_mutex_destroy(&pool->lock);
}

void key_add_regions(struct key_builder *builder, const struct regions *regions)
{
    for (size_t i = 0; i < regions->count; i++) {
        key_add(builder, &regions->items[i].box, sizeof regions->items[i].box);
        key_add(builder, &regions->items[i].in_shares, sizeof regions->items[i].in_shares);
    }
}

/* Of its rows without attributes. */
static struct cache_key plain_key(const struct scan_job *job)
{
    struct key_builder builder;
    key_start(&builder);
    key_add(&builder, &job->file_key, sizeof job->file_key);
    key_add(&builder, &job->recipe_key, sizeof job->recipe_key);
    const int64_t range[] = {job->start_us, job->numbered};
    key_add(&builder, range, sizeof range);
    key_add_regions(&builder, &job->regions);
    return key_finish(&builder);
}

struct cache_key job_key(const struct scan_job *job)
{
    return attribute_set_key(&job->attributes, plain_key(job));
}

static enum status load_model(struct scan_pool *pool, const struct scan_recipe *recipe, int threads,
                              struct error *error)
{
    if (!ARRAY_RESERVE(pool->models, pool->model_capacity, pool->model_count + 1))
        return error_no_memory(error);
    struct stat info;
    bool large = stat(recipe->model_path, &info) == 0 && info.st_size >= BYTES_WORTH_THREADS;
    threads = threads < MAX_NETWORK_THREADS ? threads : MAX_NETWORK_THREADS;
    struct network_options options = {large ? threads : 1, recipe->device == DEVICE_CUDA};
    struct loaded_model *loaded = &pool->models[pool->model_count];
    loaded->key = recipe->model_key;
    if (model_load(recipe->model_path, recipe->label_file, &options, &loaded->model, error))
        return error->status;
    pool->model_count++;
    return STATUS_OK;
}

static enum status find_model(const struct assignment *work, const struct model **model,
                              struct error *error)
{
    struct scan_pool *pool = work->pool;
    const struct scan_recipe *recipe = work->job->recipe;
    pthread_mutex_lock(&pool->model_lock);
    size_t i = 0;
    while (i < pool->model_count && !keys_equal(&pool->models[i].key, &recipe->model_key))
        i++;
    enum status status =
        i < pool->model_count ? STATUS_OK : load_model(pool, recipe, work->threads, error);
    if (!status)
        *model = pool->models[i].model;
    pthread_mutex_unlock(&pool->model_lock);
    return status;
}

static bool covers(const struct spool_extent *extent, const struct scan_job *job)
{
    bool past_readers = extent->time_us > job->last_time_us || extent->number > job->last_number;
    return extent->complete || (past_readers && extent->time_us >= job->reach_us);
}

/* Negative if the end is unknown. */
static double share_read(const struct scan_job *job, const struct video_info *info, int64_t read_us)
{
    double end_us =
        fmin(info->duration_us > 0 ? (double)info->duration_us : INFINITY,
             job->last_time_us < INT64_MAX ? (double)job->last_time_us + TRACK_HOLD_US : INFINITY);
    if (isinf(end_us))
        return -1;
    double share = (double)(read_us - job->start_us) / (end_us - (double)job->start_us + 1);
    return fmin(fmax(share, 0), 1);
}

static bool publish(void *context, const struct spool_writer *spool, const struct video_info *info,
                    int64_t read_us)
{
    const struct assignment *work = context;
    struct scan_job *job = work->job;
    pthread_mutex_lock(&work->pool->lock);
    job->flushed = spool->size;
    job->done = share_read(job, info, read_us);
    bool wanted = job->readers > 0 && !covers(&spool->extent, job);
    pthread_cond_broadcast(&work->pool->changed);
    pthread_mutex_unlock(&work->pool->lock);
    return wanted;
}

static enum status find_meters(const struct assignment *work, struct meter_list *meters,
                               struct error *error)
{
    const struct attribute_set *set = &work->job->attributes;
    bool on_cuda = work->job->recipe->device == DEVICE_CUDA;
    enum status status = STATUS_OK;
    pthread_mutex_lock(&work->pool->model_lock);
    for (; !status && meters->count < set->count; meters->count++)
        status = meter_shelf_find(&work->pool->meters, &set->items[meters->count], on_cuda,
                                  &meters->items[meters->count], error);
    pthread_mutex_unlock(&work->pool->model_lock);
    return status;
}

/* A descriptor, or -1 if the cache has no sound entry of the job's rows without attributes. */
static int open_plain_entry(const struct assignment *work, struct spool_extent *extent,
                            int64_t *size)
{
    struct cache_key key = plain_key(work->job);
    int descriptor = cache_open_entry(&work->pool->cache, &key);
    if (descriptor < 0 || spool_is_sealed(descriptor, true, extent, size))
        return descriptor;
    close(descriptor);
    return -1;
}

static bool claim_reuse(const struct assignment *work, const struct spool_extent *extent)
{
    struct scan_job *job = work->job;
    pthread_mutex_lock(&work->pool->lock);
    struct spool_extent settled = {extent->time_us - ATTRIBUTE_HOLD_US, 0, 0};
    bool enough = extent->complete || (!job->reused_rows && covers(&settled, job));
    job->reused_rows |= enough;
    pthread_mutex_unlock(&work->pool->lock);
    return enough;
}

static enum status run_detector(const struct assignment *work, struct scan_run run, bool *bad_input,
                                struct error *error)
{
    const struct scan_recipe *recipe = work->job->recipe;
    bool *wanted = NULL;
    if (find_model(work, &run.analysis.model, error))
        return error->status;
    if (recipe->labels.count > 0) {
        wanted = class_names_select(&run.analysis.model->names, &recipe->labels);
        if (!wanted)
            return error_no_memory(error);
    }
    run.analysis.wanted_labels = wanted;
    enum status status = scan_run(&run, bad_input, error);
    free(wanted);
    return status;
}

/* Also keeps the rows without attributes, if they get further than `cached`, for other queries. */
static enum status run_into_both(const struct assignment *work, struct scan_run run,
                                 struct spool_extent cached, bool *bad_input, struct error *error)
{
    const struct cache *cache = &work->pool->cache;
    char *draft = NULL;
    int descriptor = -1;
    if (cache_create_draft(cache, &draft, &descriptor, error))
        return error->status;
    struct spool_writer plain;
    run.plain_spool = &plain;
    enum status status = spool_create(&plain, descriptor, draft, error);
    bool sound = !status;
    if (sound) {
        struct error ignored;
        status = run_detector(work, run, bad_input, error);
        sound = !spool_close(&plain, &ignored) && (!status || status == STATUS_INTERRUPTED);
    }
    struct cache_key key = plain_key(work->job);
    bool further = plain.extent.complete || plain.extent.time_us > cached.time_us;
    cache_settle_draft(cache, draft, sound && further ? &key : NULL);
    free(draft);
    return status;
}

static enum status run_with_attributes(const struct assignment *work, struct scan_run run,
                                       bool *bad_input, struct error *error)
{
    if (find_meters(work, &run.meters, error))
        return error->status;
    struct spool_extent cached = {0};
    int64_t size = 0;
    int descriptor = open_plain_entry(work, &cached, &size);
    if (descriptor < 0)
        return run_into_both(work, run, (struct spool_extent){.time_us = -1}, bad_input, error);
    if (!claim_reuse(work, &cached)) {
        close(descriptor);
        return run_into_both(work, run, cached, bad_input, error);
    }
    struct spool_reader plain = {0};
    bool failed =
        spool_open(&plain, descriptor, error) || scan_run_again(&run, &plain, size, error);
    spool_reader_close(&plain);
    return failed ? error->status : STATUS_OK;
}

static enum status scan_into(struct assignment *work, struct spool_writer *spool, bool *bad_input,
                             struct error *error)
{
    const struct scan_job *job = work->job;
    const struct scan_recipe *recipe = job->recipe;
    bool exact = recipe->accuracy == ACCURACY_EXACT;
    struct scan_run run = {
        .input = job->input,
        .video = {recipe->fps, job->start_us, job->numbered, exact ? 0 : GATE_GLANCE_US},
        .analysis = {.regions = &job->regions, .exact = exact},
        .decode_ahead = work->threads > 1 && recipe->model_path,
        .cancelled = &work->pool->stopping,
        .spool = spool,
        .on_flush = publish,
        .context = work};
    if (job->attributes.count > 0)
        return run_with_attributes(work, run, bad_input, error);
    if (recipe->model_path)
        return run_detector(work, run, bad_input, error);
    run.video.picture_every_us = 3600 * SECOND_US;
    return scan_run(&run, bad_input, error);
}

static void record_failure(struct scan_job *job, bool bad_input, const struct error *error)
{
    job->state = JOB_FAILED;
    job->bad_input = bad_input && error->status != STATUS_NO_MEMORY;
    job->failure = malloc(sizeof *job->failure);
    if (job->failure)
        *job->failure = *error;
}

/* Called and left with the lock held, so that readers always find the draft or the entry. */
static void run_job(struct assignment *work)
{
    struct scan_pool *pool = work->pool;
    struct scan_job *job = work->job;
    struct error error;
    struct spool_writer spool = {0};
    int descriptor = -1;
    bool bad_input = false;
    enum status status = cache_create_draft(&pool->cache, &job->draft, &descriptor, &error);
    if (!status)
        status = spool_create(&spool, descriptor, job->draft, &error);
    if (!status) {
        job->state = JOB_RUNNING;
        job->flushed = 0;
        pthread_mutex_unlock(&pool->lock);
        status = scan_into(work, &spool, &bad_input, &error);
        status = status == STATUS_INTERRUPTED ? STATUS_OK : status; /* the part done is good */
        struct error later;
        if (spool_close(&spool, status ? &later : &error))
            status = error.status;
        pthread_mutex_lock(&pool->lock);
    }
    struct cache_key key = job_key(job);
    bool useful = !status && (spool.extent.complete || spool.extent.time_us >= 0);
    if (job->draft)
        cache_settle_draft(&pool->cache, job->draft, useful ? &key : NULL);
    free(job->draft);
    job->draft = NULL;
    job->state = JOB_IDLE;
    job->runs++;
    if (status)
        record_failure(job, bad_input, &error);
}

static bool is_cached(const struct scan_pool *pool, const struct scan_job *job)
{
    struct cache_key key = job_key(job);
    int descriptor = cache_open_entry(&pool->cache, &key);
    if (descriptor < 0)
        return false;
    struct spool_extent extent;
    int64_t size = 0;
    bool cached = spool_is_sealed(descriptor, false, &extent, &size) && covers(&extent, job);
    close(descriptor);
    return cached;
}

static struct scan_job *next_job(const struct scan_pool *pool)
{
    struct scan_job *first = NULL;
    for (size_t i = 0; i < pool->job_count; i++) {
        struct scan_job *job = pool->jobs[i];
        if (job->state == JOB_QUEUED && job->urgent)
            return job;
        if (job->state == JOB_QUEUED && !first)
            first = job;
    }
    return first;
}

static void *work_on_jobs(void *context)
{
    struct scan_pool *pool = context;
    pthread_mutex_lock(&pool->lock);
    while (!atomic_load(&pool->stopping)) {
        struct scan_job *job = next_job(pool);
        if (!job) {
            pthread_cond_wait(&pool->has_work, &pool->lock);
            continue;
        }
        pool->queued--;
        job->state = JOB_IDLE;
        if (job->urgent || (job->readers > 0 && !is_cached(pool, job)))
            run_job(&(struct assignment){pool, job, pool->threads_per_job});
        job->urgent = false;
        job->done = 1;
        pthread_cond_broadcast(&pool->changed);
    }
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

void pool_request(struct scan_pool *pool, struct scan_job *job, bool urgent)
{
    if (job->state == JOB_IDLE) {
        job->state = JOB_QUEUED;
        job->done = 0;
        pool->queued++;
    }
    job->urgent |= urgent && job->state == JOB_QUEUED;
}

enum status pool_staff(struct scan_pool *pool, struct error *error)
{
    size_t wanted = pool->worker_count + pool->queued;
    wanted = wanted < (size_t)pool->threads ? wanted : (size_t)pool->threads;
    if (!ARRAY_RESERVE(pool->workers, pool->worker_capacity, wanted))
        return error_no_memory(error);
    while (pool->worker_count < wanted &&
           pthread_create(&pool->workers[pool->worker_count], NULL, work_on_jobs, pool) == 0)
        pool->worker_count++;
    if (pool->worker_count == 0)
        return error_set(error, STATUS_IO, "cannot start a thread to scan with");
    pool->threads_per_job = pool->threads / (int)pool->worker_count;
    pthread_cond_broadcast(&pool->has_work);
    return STATUS_OK;
}
