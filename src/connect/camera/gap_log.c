#include "connect/camera/gap_log.h"

#include <stdlib.h>

#define FIRST_REMINDER_US SECOND_US
#define REMINDER_US (60 * SECOND_US)
#define NO_END TICK_END

enum gaps_column {
    GAPS_CAMERA,
    GAPS_START_TS,
    GAPS_END_TS,
    GAPS_REASON,
    GAPS_DETAIL,
    GAPS_TS,
};

const struct companion_def gaps_companion = {
    "_gaps", "camera VARCHAR, start_ts TIMESTAMP, end_ts TIMESTAMP, reason VARCHAR, "
             "detail VARCHAR, ts TIMESTAMP"};

static void write_gap(const struct gap_log *log, struct ledger *ledger, int64_t end_us,
                      int64_t now_us)
{
    static const char *const reasons[GAP_REASON_COUNT] = {
        [GAP_DOWN] = "down",       [GAP_UNAUTHORIZED] = "unauthorized",
        [GAP_STALLED] = "stalled", [GAP_DAMAGED] = "damaged",
        [GAP_CLOCK] = "clock",     [GAP_SHED] = "shed",
        [GAP_DISK] = "disk",       [GAP_STOPPED] = "stopped",
    };
    struct ledger_row row;
    if (!ledger_add_summary(ledger, COMPANION_GAPS, &row))
        return;
    char *detail = valid_text_of(log->open.detail);
    ledger->failed |= !detail;
    row_set_text(row, GAPS_CAMERA, log->camera);
    row_set_int64(row, GAPS_START_TS, log->covered_us);
    row_set_int64(row, GAPS_END_TS, end_us);
    if (end_us == NO_END)
        db_vector_set_null(db_batch_column(row.batch, GAPS_END_TS), row.index);
    row_set_text(row, GAPS_REASON, reasons[log->open.reason]);
    row_set_text(row, GAPS_DETAIL, detail);
    row_set_int64(row, GAPS_TS, now_us > ledger->watermark_us ? now_us : ledger->watermark_us);
    free(detail);
}

void gap_log_cover(struct gap_log *log, struct ledger *ledger, int64_t time_us)
{
    time_us = time_us > log->covered_us ? time_us : log->covered_us;
    if (log->open.reason != GAP_NONE && (time_us > log->covered_us || log->told_us))
        write_gap(log, ledger, time_us, time_us);
    log->open.reason = GAP_NONE;
    log->told_us = 0;
    log->covered_us = time_us;
}

/* A camera that has gone is now one and now the other, and its gap must grow older all the same. */
static bool is_absence(enum gap_reason reason)
{
    return reason == GAP_DOWN || reason == GAP_STALLED;
}

void gap_log_begin(struct gap_log *log, struct ledger *ledger, const struct gap_cause *cause)
{
    enum gap_reason present = log->open.reason;
    if (present != GAP_NONE) {
        if (!cause->since_us || cause->reason == present ||
            (is_absence(cause->reason) && is_absence(present)))
            return;
        gap_log_cover(log, ledger, cause->since_us);
    }
    log->open = *cause;
    log->count++;
}

void gap_log_remind(struct gap_log *log, struct ledger *ledger, int64_t now_us)
{
    int64_t age_us = now_us - log->covered_us;
    int64_t due_us =
        log->told_us ? (log->told_us / REMINDER_US + 1) * REMINDER_US : FIRST_REMINDER_US;
    if (log->open.reason == GAP_NONE || age_us < due_us)
        return;
    write_gap(log, ledger, NO_END, now_us);
    log->told_us = age_us;
}
