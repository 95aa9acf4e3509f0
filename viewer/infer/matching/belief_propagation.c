// The loops over the edges between events and windows. belief_propagation.py gives the equations and their symbols.
#include "compiled/kernel.h"
#include "infer/searching.h"

static const double LEAST_ODDS = 1e-12, MOST_ODDS = 1e250;  // of a zone holding some event; rounding hides less

// The distribution of one route's delay, as a histogram.
typedef struct {
    const int64_t *edges;
    const double *totals;  // the probability of a delay below each edge
    int64_t bins;
} Delay;

static inline double shorter_than(Delay delay, int64_t time) {
    if (time <= delay.edges[0]) return 0;
    if (time >= delay.edges[delay.bins]) return delay.totals[delay.bins];
    int64_t bin = delay.bins - 1;
    while (time < delay.edges[bin]) bin--;
    double into = (double)(time - delay.edges[bin]) / (double)(delay.edges[bin + 1] - delay.edges[bin]);
    return delay.totals[bin] + into * (delay.totals[bin + 1] - delay.totals[bin]);
}

// When one event reaches the queue, given that it cannot before some time.
typedef struct {
    Delay delay;
    int64_t sent;
    double too_early, scale;
} Arrival;

static inline Arrival arrival_of(Delay delay, int64_t sent, int64_t not_before) {
    double too_early = shorter_than(delay, not_before - sent);
    return (Arrival){delay, sent, too_early, 1 / (1 - too_early + 1e-9)};
}

static inline double arrived_by(const Arrival *arrival, int64_t time) {
    return greater(shorter_than(arrival->delay, time - arrival->sent) - arrival->too_early, 0) * arrival->scale;
}

// Joins each event to the windows of its key in which it may arrive. The windows are in order of key and time.
KERNEL(connect_events) {
    const int64_t *sent = numbers(call, "sent"), *not_before = numbers(call, "not_before");
    const int64_t *histogram = numbers(call, "histogram"), *most_windows = numbers(call, "most_windows");
    const int64_t *key = numbers(call, "key"), *first_of_key = numbers(call, "first_of_key");
    const int64_t *horizon = numbers(call, "horizon");
    const int64_t *opens = numbers(call, "opens"), *closes = numbers(call, "closes"), *begins = numbers(call, "zones");
    const double *density = reals(call, "density"), *least_weight = reals(call, "least_weight");
    const int64_t *bin_edges = numbers(call, "bin_edges");
    const double *totals = reals(call, "totals"), p_lost = real(call, "p_lost");
    int64_t events = length(call, "sent"), bins = length(call, "bin_edges") - 1;
    require(call, length(call, "closes") > 0, "closes");
    int64_t zones = length(call, "zones") / length(call, "closes"), edges = 0, room = 0;

    for (int64_t e = 0; e < events; e++) room += most_windows[e];
    int64_t *event = NEW(call, int64_t, room), *window = NEW(call, int64_t, room);
    double *mass = NEW(call, double, room * zones), *excused = NEW(call, double, events);
    for (int64_t e = 0; e < events; e++) {
        int64_t since = more(not_before[e], sent[e] + bin_edges[0]), until = sent[e] + bin_edges[bins];
        Arrival arrival = arrival_of((Delay){bin_edges, totals + histogram[e] * (bins + 1), bins}, sent[e], since);
        int64_t own = first_of_key[key[e]], end = first_of_key[key[e] + 1];
        int64_t first = first_from(closes, own, end, since), w = first;
        double inside = 0;
        for (; w < fewer(end, first + most_windows[e]) && (w == own || closes[w - 1] < until); w++) {
            double closed = arrived_by(&arrival, closes[w]), weight = 0;
            inside += closed - arrived_by(&arrival, opens[w]);
            for (int64_t z = 0; z < zones; z++) {
                mass[edges * zones + z] = closed - arrived_by(&arrival, begins[w * zones + z]);
                weight += density[w * zones + z] * mass[edges * zones + z];
            }
            if (weight <= least_weight[w]) continue;
            event[edges] = e;
            window[edges++] = w;
        }
        // It may also have come while the controller was down, or too late for the log to show its effect.
        double ignored = w < end ? 0 : arrived_by(&arrival, horizon[key[e]]) - arrived_by(&arrival, closes[end - 1]);
        excused[e] = lesser(greater(1 - inside - greater(ignored, 0), p_lost), 1);
    }
    GIVE(call, "event", event, edges);
    GIVE(call, "window", window, edges);
    GIVE(call, "mass", mass, edges * zones);
    GIVE(call, "excused", excused, events);
}

typedef struct {
    const int64_t *event, *window;
    const double *mass, *density, *excused;
    int64_t events, windows, edges, zones;
} Graph;

static Graph graph_of(Call *call) {
    int64_t zones = number(call, "zones");
    require(call, zones > 0 && length(call, "mass") == zones * length(call, "event"), "mass");
    return (Graph){numbers(call, "event"), numbers(call, "window"), reals(call, "mass"), reals(call, "density"),
                   reals(call, "excused"), length(call, "excused"), length(call, "density") / zones,
                   length(call, "event"),  zones};
}

static void sum_support(const Graph *graph, const double *ratio, double *support) {
    for (int64_t e = 0; e < graph->events; e++) support[e] = graph->excused[e];
    for (int64_t i = 0; i < graph->edges; i++) support[graph->event[i]] += ratio[i];
}

// Each edge's ratio if its window surely had other causes.
KERNEL(first_ratios) {
    Graph graph = graph_of(call);
    double *ratio = NEW(call, double, graph.edges);
    for (int64_t i = 0; i < graph.edges; i++) {
        const double *mass = graph.mass + i * graph.zones, *density = graph.density + graph.window[i] * graph.zones;
        double with = 0, all = 0;
        for (int64_t z = 0; z < graph.zones; z++) {
            with += density[z] * mass[z];
            all += density[z];
        }
        ratio[i] = with / all;
    }
    GIVE(call, "ratio", ratio, graph.edges);
}

// Products are held less one, as `filled` = A - 1, since it is their small excess over one that counts.
KERNEL(propagate) {
    Graph graph = graph_of(call);
    const double *rate = reals(call, "rate"), *unseen_odds = reals(call, "unseen_odds"), *before = reals(call, "ratio");
    double p_lost = real(call, "p_lost");
    int64_t zones = graph.zones, passes = number(call, "passes");
    double *ratio = NEW(call, double, graph.edges), *odds = NEW(call, double, graph.edges);
    double *support = NEW(call, double, graph.events), *filled = NEW(call, double, graph.windows * zones);

    sum_support(&graph, before, support);
    for (int64_t pass = 0; pass < passes; pass++, before = ratio) {
        for (int64_t cell = 0; cell < graph.windows * zones; cell++) filled[cell] = unseen_odds[cell];
        for (int64_t i = 0; i < graph.edges; i++) {
            double r = rate[graph.event[i]], elsewhere = greater(support[graph.event[i]] - before[i], p_lost);
            double *own = filled + graph.window[i] * zones;
            odds[i] = r / (1 - r + r * elsewhere);
            for (int64_t z = 0; z < zones; z++)
                own[z] = lesser(own[z] + graph.mass[i * zones + z] * odds[i] * (1 + own[z]), MOST_ODDS);
        }
        for (int64_t i = 0; i < graph.edges; i++) {
            const double *own = filled + graph.window[i] * zones, *density = graph.density + graph.window[i] * zones;
            double with = 0, without = 0;
            for (int64_t z = 0; z < zones; z++) {
                double mass = graph.mass[i * zones + z], term = mass * odds[i];
                double others = greater((own[z] - term) / (1 + term), LEAST_ODDS);
                with += density[z] * mass * (others + 1);
                without += density[z] * others;
            }
            ratio[i] = with / without;
        }
        sum_support(&graph, ratio, support);
    }

    double *probability = odds, *unexplained = NEW(call, double, graph.windows);
    for (int64_t i = 0; i < graph.edges; i++) {
        double r = rate[graph.event[i]];
        probability[i] = r * ratio[i] / (1 - r + r * support[graph.event[i]]);
    }
    // The empty set of events has no weight. Of all sets, 1 - exp(-u) hold an unseen event.
    for (int64_t w = 0; w < graph.windows; w++) {
        double with_unseen = 0, all = 0;
        for (int64_t cell = w * zones; cell < (w + 1) * zones; cell++) {
            with_unseen += graph.density[cell] * (filled[cell] + 1) * unseen_odds[cell] / (1 + unseen_odds[cell]);
            all += graph.density[cell] * filled[cell];
        }
        unexplained[w] = with_unseen / all;
    }
    GIVE(call, "ratio", ratio, graph.edges);
    GIVE(call, "support", support, graph.events);
    GIVE(call, "probability", probability, graph.edges);
    GIVE(call, "unexplained", unexplained, graph.windows);
}

// One round of expectation: spreads each weight over the bins that its range of delays covers, by their present shares.
KERNEL(count_delays) {
    const int64_t *histogram = numbers(call, "histogram"), *edges = numbers(call, "bin_edges");
    const int64_t *least = numbers(call, "least"), *most = numbers(call, "most");
    const double *weight = reals(call, "weight"), *shares = reals(call, "shares");
    int64_t bins = length(call, "bin_edges") - 1, count = length(call, "weight");
    double *seen = NEW(call, double, length(call, "shares")), *likely = NEW(call, double, bins);
    for (int64_t i = 0; i < count; i++) {
        int64_t first = first_from(edges + 1, 0, bins, least[i]), stop = first_from(edges, first, bins, most[i]);
        double sum = 1e-12;
        for (int64_t bin = first; bin < stop; bin++) {
            int64_t covered = more(fewer(most[i], edges[bin + 1]) - more(least[i], edges[bin]), 0);
            sum += likely[bin] = shares[histogram[i] * bins + bin] * covered / (edges[bin + 1] - edges[bin]);
        }
        for (int64_t bin = first; bin < stop; bin++) seen[histogram[i] * bins + bin] += weight[i] * likely[bin] / sum;
    }
    GIVE(call, "seen", seen, length(call, "shares"));
}
