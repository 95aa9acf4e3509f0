// Splits lines into keys and values, and numbers the distinct ones. members.py says what for.
//
// The bytes are untrusted. Each `after_` function takes where something begins and where the line ends, and gives the
// place after it, or NULL if it is not there. It reads nothing at or past the end, and hands a NULL on.
#include "ingest/pool.h"

enum { MOST_MEMBERS = 63, DEEPEST = 100 };  // the members of a line are chosen by the bits of an int64

typedef const uint8_t *Place;

// How a value is written. A quoted value of klog's counts as JSON if it has only escapes that both share.
typedef enum { JSON, TEXT, KLOG_TIME } Notation;

typedef struct {
    Place key, key_end, value, value_end;
    Notation notation;
} Member;

typedef struct {
    char syntax;  // as `Syntax` in members.py
    int count;
    Member members[MOST_MEMBERS];
} Line;

static bool add(Line *line, Member member) {
    if (!member.value_end || line->count == MOST_MEMBERS) return false;
    line->members[line->count++] = member;
    return true;
}

static bool is_digit(uint8_t byte) { return byte >= '0' && byte <= '9'; }
static bool is_at(Place at, Place end, char byte) { return at && at < end && *at == byte; }
static Place after_byte(Place at, Place end, char byte) { return is_at(at, end, byte) ? at + 1 : NULL; }

static Place after_spaces(Place at, Place end) {
    while (is_at(at, end, ' ')) at++;
    return at;
}

static Place after_digits(Place at, Place end) {
    Place start = at;
    while (at && at < end && is_digit(*at)) at++;
    return at == start ? NULL : at;
}

// A 0 in the pattern stands for any digit.
static Place after_pattern(Place at, Place end, const char *pattern) {
    for (; at && *pattern; pattern++)
        at = *pattern != '0' ? after_byte(at, end, *pattern) : at < end && is_digit(*at) ? at + 1 : NULL;
    return at;
}

static Place after_string(Place at, Place end) {
    if (!is_at(at, end, '"')) return NULL;
    for (at++; (at = memchr(at, '"', (size_t)(end - at))); at++) {
        Place escapes = at;
        while (escapes[-1] == '\\') escapes--;  // the opening quote stops it
        if ((at - escapes) % 2 == 0) return at + 1;
    }
    return NULL;
}

// JSON. Only the bounds of a value are found here. Whether it is valid shows when it is parsed.

static Place after_json(Place at, Place end) {
    if (is_at(at, end, '"')) return after_string(at, end);
    if (!is_at(at, end, '{') && !is_at(at, end, '[')) {
        Place start = at;
        while (at && at < end && (is_digit(*at) || (*at >= 'a' && *at <= 'z') || memchr("+-.E", *at, 4))) at++;
        return at == start ? NULL : at;
    }
    for (int depth = 0; at && at < end && depth < DEEPEST;) {
        uint8_t byte = *at;
        at = byte == '"' ? after_string(at, end) : at + 1;
        depth += (byte == '{' || byte == '[') - (byte == '}' || byte == ']');
        if (!depth) return at;
    }
    return NULL;
}

static bool split_object(Line *line, Place at, Place end) {
    for (char before = '{'; is_at(at, end, before); before = ',') {
        Place key = after_spaces(at + 1, end), key_end = after_string(key, end);
        Place value = after_spaces(after_byte(key_end, end, ':'), end);
        if (!add(line, (Member){key, key_end, value, at = after_json(value, end), JSON})) return false;
    }
    return after_byte(at, end, '}') == end;
}

// klog: `I0304 10:15:00.123456  1 kiln.go:88] "message" key="value" key=value`.

static Place after_quoted(Place start, Place end) {
    if (!(end = after_string(start, end))) return NULL;
    for (Place at = start; at < end; at++)
        if (*at == '\\' && !memchr("\"\\nt", *++at, 4)) return NULL;  // the closing quote is yet to come
    return end;
}

// As Go prints a value: it may hold spaces and strings, but only inside brackets.
static Place after_bare(Place at, Place end) {
    for (int64_t depth = 0; at && at < end && (*at != ' ' || depth > 0);) {
        depth += (*at == '{' || *at == '[' || *at == '(') - (*at == '}' || *at == ']' || *at == ')');
        at = *at != '"' ? at + 1 : depth > 0 ? after_string(at, end) : NULL;
    }
    return at;
}

static bool split_pairs(Line *line, Place at, Place end) {
    while (is_at(at, end, ' ')) {
        Place key = ++at;
        while (at < end && *at != '=' && *at != '"') at++;
        if (at == key || *key == ' ' || !is_at(at, end, '=')) return false;
        Place value = at + 1;
        bool is_quoted = is_at(value, end, '"');
        at = is_quoted ? after_quoted(value, end) : after_bare(value, end);
        if (!add(line, (Member){key, value - 1, value, at, is_quoted ? JSON : TEXT})) return false;
    }
    return at == end;
}

static bool split_klog(Line *line, Place start, Place end) {
    Place time_end = after_digits(after_pattern(start + 1, end, "0000 00:00:00."), end);
    Place thread = after_spaces(after_byte(time_end, end, ' '), end);
    Place caller = after_spaces(after_byte(after_digits(thread, end), end, ' '), end), at = caller;
    while (at && at < end && *at != ' ' && *at != ']') at++;
    Place body = after_pattern(at, end, "] ");
    if (!body || at == caller || memchr(start, '\t', (size_t)(end - start))) return false;
    Place pairs = after_string(body, end);
    add(line, (Member){start, start + 1, start + 1, time_end, KLOG_TIME});  // the level stands in for the key
    if (add(line, (Member){body, body, body, pairs, TEXT}) && split_pairs(line, pairs, end)) return true;
    line->count = 1;
    return add(line, (Member){body, body, body, end, TEXT});
}

// zap's console: the time, a few more columns, and perhaps an object, with tabs between them.

static bool split_console(Line *line, Place start, Place end) {
    Place time_end = memchr(start, '\t', (size_t)(end - start));
    if (!time_end) return false;
    Place exponent = after_digits(after_pattern(start, end, "0."), end);
    add(line, (Member){start, start, start, time_end, after_pattern(exponent, end, "e+00") == time_end ? JSON : TEXT});
    Place head = time_end + 1, object = end;
    while (object[-1] != '\t') object--;  // the tab after the time stops it
    bool has_message = object > head && memchr(head, '\t', (size_t)(object - 1 - head));
    if (has_message && add(line, (Member){head, head, head, object, TEXT}) && split_object(line, object, end))
        return true;
    line->count = 1;
    return add(line, (Member){head, head, head, end, TEXT});
}

// Whether cleaning leaves the line as it is: it is printable ASCII, with no colour and no HTML entity for a quote.
static bool is_clean(Place start, Place end) {
    for (Place at = start; at < end; at++) {
        if ((*at < ' ' && *at != '\t') || *at > '~') return false;
        if ((*at == '[' && after_byte(after_byte(at + 1, end, '0'), end, 'm')) ||
            (*at == '&' && after_pattern(at, end, "&quot;")))
            return false;
    }
    return true;
}

// The line is not empty.
static void split(Line *line, Place start, Place end) {
    line->count = 0;
    line->syntax = *start == '{' ? 'J' : is_digit(*start) ? 'C' : 'K';
    if (line->syntax == 'J' && split_object(line, start, end)) return;
    if (line->syntax == 'C' && is_clean(start, end) && split_console(line, start, end)) return;
    if (line->syntax == 'K' && is_clean(start, end) && split_klog(line, start, end)) return;
    line->count = 0;
    line->syntax = '?';
}

static void put_escaped(Pool *pool, Place at, Place end) {
    Place run = at;
    for (; at < end; at++) {
        if (*at != '"' && *at != '\\' && *at != '\t') continue;
        put(pool, run, at - run);
        put(pool, *at == '"' ? "\\\"" : *at == '\t' ? "\\t" : "\\\\", 2);
        run = at + 1;
    }
    put(pool, run, end - run);
}

// As JSON with a comma after it, so that the pool is the inside of an array.
static int32_t number_value(Pool *values, const Member *member, Place year) {
    Place at = member->value;
    if (member->notation == JSON) {
        put(values, at, member->value_end - at);
    } else {
        put(values, "\"", 1);
        if (member->notation == KLOG_TIME) {
            put(values, (uint8_t[]){year[0], year[1], year[2], year[3], '-', at[0], at[1], '-'}, 8);
            at += 2;
        }
        put_escaped(values, at, member->value_end);
        put(values, "\"", 1);
    }
    put(values, ",", 1);
    return commit(values);
}

// The syntax, and then each key on a line of its own.
static int32_t number_shape(Pool *shapes, const Line *line) {
    put(shapes, &line->syntax, 1);
    for (const Member *member = line->members; member < line->members + line->count; member++) {
        put(shapes, "\n", 1);
        put(shapes, member->key, member->key_end - member->key);
    }
    return commit(shapes);
}

// Most lines have the keys of the one before, and many of its values. To compare those is quicker than to number them.

static bool is_same(Place one, Place one_end, Place other, Place other_end) {
    return one_end - one == other_end - other && !memcmp(one, other, (size_t)(one_end - one));
}

static bool has_same_shape(const Line *line, const Line *before) {
    if (line->syntax != before->syntax || line->count != before->count) return false;
    for (const Member *own = line->members, *old = before->members; own < line->members + line->count; own++, old++)
        if (!is_same(own->key, own->key_end, old->key, old->key_end)) return false;
    return true;
}

static bool has_same_value(const Line *line, const Line *before, int place) {
    const Member *own = &line->members[place], *old = &before->members[place];
    return place < before->count && own->notation == old->notation &&
           is_same(own->value, own->value_end, old->value, old->value_end);
}

// Gives nothing if some line begins as none of these syntaxes does.
KERNEL(split_members) {
    Place data = octets(call, "data"), year = octets(call, "year");
    const int64_t *bounds = numbers(call, "bounds");
    int64_t line_count = length(call, "bounds") - 1;
    Pool shapes = new_pool(call), values = new_pool(call);
    int32_t *shape = NEW(call, int32_t, line_count), *value = NEW(call, int32_t, 0);
    int64_t *first = NEW(call, int64_t, line_count + 1);
    Line lines[2] = {0};
    for (int64_t row = 0; row < line_count; row++) {
        Place start = data + bounds[row], end = data + bounds[row + 1];
        while (end > start && (end[-1] == '\n' || end[-1] == '\r')) end--;
        if (start == end || !(is_digit(*start) || memchr("{IWEF", *start, 5))) return;
        Line *line = &lines[row % 2], *before = &lines[1 - row % 2];
        split(line, start, end);
        shape[row] = has_same_shape(line, before) ? shape[row - 1] : number_shape(&shapes, line);
        first[row + 1] = first[row] + line->count;
        RESERVE(call, value, first[row + 1]);
        for (int i = 0; i < line->count; i++)
            value[first[row] + i] = has_same_value(line, before, i) ? value[first[row - 1] + i]
                                                                    : number_value(&values, &line->members[i], year);
    }
    GIVE(call, "shape", shape, line_count);
    GIVE(call, "first", first, line_count + 1);
    GIVE(call, "value", value, first[line_count]);
    GIVE(call, "shapes", shapes.bytes, shapes.size);
    GIVE(call, "shape_bounds", shapes.bounds, shapes.count + 1);
    GIVE(call, "values", values.bytes, values.size);
    GIVE(call, "value_bounds", values.bounds, values.count + 1);
}

// Lines are in one group if they are of one kind, and have the same values in the members that its mask chooses.
KERNEL(group_lines) {
    const int32_t *kind = rows(call, "kind"), *value = rows(call, "value");
    const int64_t *masks = numbers(call, "masks"), *first = numbers(call, "first");
    int64_t line_count = length(call, "kind");
    Pool groups = new_pool(call);
    int32_t *group = NEW(call, int32_t, line_count), *leaders = NEW(call, int32_t, line_count);
    for (int32_t row = 0; row < line_count; row++) {
        int32_t key[MOST_MEMBERS + 1] = {first[row] == first[row + 1] ? -1 - row : kind[row]};  // unsplit: on its own
        int64_t size = 1, known = groups.count;
        for (int64_t member = first[row]; member < first[row + 1]; member++)
            if ((uint64_t)masks[kind[row]] >> (member - first[row]) & 1) key[size++] = value[member];
        put(&groups, key, size * (int64_t)sizeof *key);
        if ((group[row] = commit(&groups)) == known) leaders[known] = row;
    }
    GIVE(call, "group", group, line_count);
    GIVE(call, "leaders", leaders, groups.count);
}
