/* DuckDB and FFmpeg are not built with ThreadSanitizer, which so cannot see their atomics. It takes
 * each hand-over inside the one for a race, and the last release of a shared packet in the other.
 */
#pragma once

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming)
__attribute__((visibility("default"))) const char *__tsan_default_suppressions(void);

const char *__tsan_default_suppressions(void)
{
    return "race:libduckdb.so\nrace:av_buffer_unref\n";
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming)
