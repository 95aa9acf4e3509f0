// Many stamps in the notation of RFC 3339. Any other is left to `parse_stamp` in timestamps.py, which this agrees with.
#include "compiled/kernel.h"

enum { LONGEST = 40 };  // bytes
static const int64_t SECOND = 1000000000;

// A text that is read from its start. Once something is amiss, `failed` stays set.
typedef struct {
    const uint8_t *at, *end;
    bool failed;
} Reader;

static bool takes(Reader *reader, char byte) {
    bool is_there = reader->at < reader->end && *reader->at == byte;
    reader->at += is_there;
    return is_there;
}

static void expect(Reader *reader, char byte) { reader->failed |= !takes(reader, byte); }

static bool is_at_digit(const Reader *reader) {
    return reader->at < reader->end && *reader->at >= '0' && *reader->at <= '9';
}

static int64_t take_number(Reader *reader, int digits, int64_t least, int64_t most) {
    int64_t value = 0;
    for (; digits && is_at_digit(reader); digits--) value = 10 * value + (*reader->at++ - '0');
    reader->failed |= digits || value < least || value > most;
    return reader->failed ? least : value;
}

// Days since 1970.
static int64_t take_date(Reader *reader) {
    static const int days_before[] = {0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365};
    int64_t year = take_number(reader, 4, 1970, 2099);  // in which every fourth year is a leap year
    expect(reader, '-');
    int64_t month = take_number(reader, 2, 1, 12), leap = year % 4 == 0;
    expect(reader, '-');
    int64_t day = take_number(reader, 2, 1, days_before[month] - days_before[month - 1] + (leap && month == 2));
    return (year - 1970) * 365 + (year - 1969) / 4 + days_before[month - 1] + (leap && month > 2) + day - 1;
}

// Seconds since midnight.
static int64_t take_clock(Reader *reader) {
    int64_t hour = take_number(reader, 2, 0, 23);
    expect(reader, ':');
    int64_t minute = take_number(reader, 2, 0, 59);
    expect(reader, ':');
    return (hour * 60 + minute) * 60 + take_number(reader, 2, 0, 59);
}

// Seconds ahead of UTC.
static int64_t take_zone(Reader *reader) {
    if (takes(reader, 'Z')) return 0;
    int64_t sign = takes(reader, '-') ? -1 : (expect(reader, '+'), 1), hours = take_number(reader, 2, 0, 23);
    takes(reader, ':');
    return sign * (hours * 60 + take_number(reader, 2, 0, 59)) * 60;
}

// For each span of the data: nanoseconds or NONE, the count of digits after the point, and whether it has a zone.
KERNEL(parse_stamps) {
    const uint8_t *data = octets(call, "data");
    const int64_t *starts = numbers(call, "starts"), *ends = numbers(call, "ends");
    int64_t count = length(call, "starts"), size = length(call, "data"), *times = NEW(call, int64_t, count);
    int64_t earliest = number(call, "earliest"), latest = number(call, "latest");
    uint8_t *digits = NEW(call, uint8_t, count);
    bool *has_zone = NEW(call, bool, count);
    for (int64_t row = 0; row < count; row++) {
        times[row] = NONE;
        if (starts[row] < 0 || ends[row] < starts[row] || ends[row] > fewer(size, starts[row] + LONGEST)) continue;
        Reader reader = {data + starts[row], data + ends[row], false};
        int64_t seconds = take_date(&reader) * 86400, fraction = 0;
        if (!takes(&reader, ' ')) expect(&reader, 'T');
        seconds += take_clock(&reader);
        if (takes(&reader, '.')) {
            for (int64_t unit = SECOND / 10; is_at_digit(&reader); unit /= 10, digits[row]++)
                fraction += unit * (*reader.at++ - '0');
            reader.failed |= !digits[row];
        }
        if ((has_zone[row] = reader.at < reader.end)) seconds -= take_zone(&reader);
        int64_t time = seconds * SECOND + fraction;
        if (!reader.failed && reader.at == reader.end && time >= earliest && time < latest) times[row] = time;
    }
    GIVE(call, "times", times, count);
    GIVE(call, "digits", digits, count);
    GIVE(call, "has_zone", has_zone, count);
}
