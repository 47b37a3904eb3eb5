#include "engine/data/names.hpp"

#include <boost/algorithm/string/join.hpp>
#include <boost/regex.hpp>
#include <cctype>
#include <map>

#include "engine/data/table.hpp"
#include "engine/support/text.hpp"

namespace sonoflow {
namespace {

using Words = std::vector<std::string>;

constexpr std::size_t last_rank = 1000;

std::string joined(const Words& words) { return boost::join(words, ""); }

bool has_any(const Words& words, const Words& wanted) {
  return std::ranges::find_first_of(words, wanted) != words.end();
}

/// Whole headings, with their words joined. Each list has the best first.
const std::map<std::string, Heading>& known_headings() {
  static const std::map<std::string, Heading> known = [] {
    std::map<std::string, Heading> all;
    const auto add = [&](Meaning meaning, const Words& names) {
      for (const std::string& name : names) all.try_emplace(joined(words_in(name)), Heading{meaning, all.size()});
    };
    add(Meaning::file, file_column);
    add(Meaning::file, words_of("begin_path begin_file audio_file audio_filename audio_filepath sound_file sound_files "
                                "wav_file wav_filename wav_path relative_path in_file"));
    add(Meaning::id, words_of("wav clip clip_name clip_id file_id audio_id recording_id item_id recording id name"));
    add(Meaning::label, words_of("annotation label category scene_label class class_name scene target labels tags "
                                 "event_label event_labels primary_label species common_name species_code "
                                 "scientific_name ebird_code call_type label_name category_name species_name manual_id "
                                 "class_id label_id species_id genre emotion"));
    add(Meaning::secondary_labels, words_of("secondary_labels secondary_label"));
    add(Meaning::none, words_of("source_label"));  // TAU's name for the recording device
    add(Meaning::end_file, words_of("end_path end_file"));
    add(Meaning::fold, words_of("fold kfold cv_fold fold_id fold_number"));
    add(Meaning::part, words_of("split subset partition set data_split train_test"));
    add(Meaning::other_division, words_of("train test is_train is_training is_test is_val is_valid"));
    add(Meaning::group, words_of("group src_file identifier fsid location"));
    add(Meaning::channel, words_of("channel chan ch channel_id channel_number channel_index"));
    add(Meaning::score, words_of("score confidence probability prob"));
    add(Meaning::prediction, words_of("predicted prediction predicted_label predicted_class"));
    return all;
  }();
  return known;
}

/// What a heading has in brackets, or else its words after the first that can only be a unit.
std::string stated_unit(const std::string& text, const Words& words) {
  static const boost::regex brackets(R"([(\[]\s*(?:in )?([^)\]]*)[)\]]\s*$)");
  static const Words other_units = words_of(
      "h hh hr hrs hour hours m mm min ss mmss hhmm hhmmss hms cs us ns microseconds nanoseconds frame frames ticks "
      "beats percent");
  if (boost::smatch match; boost::regex_search(text, match, brackets)) return trimmed(match[1].str());
  const bool is_lower_bound = words.size() == 2 && words[1] == "min" && contains(words_of("t x time"), words[0]);
  if (is_lower_bound) return "";
  Words units;
  std::copy_if(words.begin() + 1, words.end(), std::back_inserter(units),
               [](const std::string& word) { return time_unit_named(word) || contains(other_units, word); });
  return boost::join(units, " ");
}

Heading heading_with_unit(const std::string& unit) {
  static const boost::regex clock("(h+ ?)?(m+|min) ?(s+|sec)( ms| mmm| fff| s+| 0+)?");
  Heading heading{.unit = time_unit_named(lower_case(unit))};
  if (heading.unit || unit.empty()) return heading;
  heading.unknown_unit = unit;
  heading.is_clock = boost::regex_match(boost::join(words_in(unit), " "), clock);
  return heading;
}

Heading read_time_heading(const std::string& text, Words words) {
  static const Words fillers =
      words_of("time times t in at event call segment seg clip position pos timestamp mm ss hh");
  static const Words starts = words_of("start begin beg onset from starttime begintime tstart tmin xmin t0 st");
  static const Words ends = words_of("end stop offset to finish endtime stoptime tend tmax xmax et");
  static const Words durations = words_of("duration dur length delta");
  static const Words times = words_of("start begin onset end stop offset time timestamp seconds sec secs ms");
  Heading heading = heading_with_unit(stated_unit(text, words));
  if (names_other_axis(text)) return heading;
  if (has_any(words, times)) heading.meaning = Meaning::other_time;
  if (heading.unit && words.size() > 1 && time_unit_named(words.back())) words.pop_back();
  const bool names_time = has_any(words, {"t", "time"});
  std::erase_if(words, [](const std::string& word) { return contains(fillers, word); });
  const std::string core = joined(words);
  if (contains(starts, core) || (names_time && core == "min")) heading.meaning = Meaning::start;
  if (contains(ends, core) || (names_time && core == "max")) heading.meaning = Meaning::end;
  if (contains(durations, core)) heading.meaning = Meaning::duration;
  if (core == "fileoffset") heading.meaning = Meaning::file_offset;
  const bool is_in_seconds = heading.unit ? heading.unit == TimeUnit::seconds : heading.unknown_unit.empty();
  heading.rank = is_in_seconds ? 0 : 1;
  return heading;
}

}  // namespace

std::vector<std::string> words_in(const std::string& name) {
  std::string spaced;
  unsigned char previous = ' ';
  for (const unsigned char c : name) {
    if (std::isupper(c) != 0 && std::islower(previous) != 0) spaced += ' ';
    spaced += c < 0x80 && std::isalnum(c) == 0 ? ' ' : static_cast<char>(c);
    previous = c;
  }
  return words_of(folded(spaced).c_str());
}

Heading read_heading(const std::string& text) {
  static const Words label_words = words_of("label class category species annotation tag");
  static const Words plural_label_words = words_of("labels classes categories annotations tags");
  constexpr std::size_t longest = 100;
  if (text.empty() || text.size() > longest || std::isdigit(static_cast<unsigned char>(text[0])) != 0) return {};
  const Words words = words_in(text);
  if (words.empty()) return {};
  const bool is_plural = contains(plural_label_words, words.back());
  if (const auto known = known_headings().find(joined(words)); known != known_headings().end())
    return {.meaning = known->second.meaning, .rank = known->second.rank, .is_plural = is_plural};
  if (is_plural || contains(label_words, words.back()))
    return {.meaning = Meaning::label, .rank = last_rank, .is_plural = is_plural};
  if (has_any(words, {"fold", "split"}) || !fold_of_name(text).empty()) return {.meaning = Meaning::other_division};
  return read_time_heading(text, words);
}

bool names_other_axis(const std::string& heading) {
  static const Words other_axes = words_of("freq frequency fmin fmax hz khz date clock day year utc");
  return has_any(words_in(heading), other_axes);
}

Part part_of_word(const std::string& word) {
  using enum Part;
  static const std::map<std::string, Part> parts{
      {"train", training},        {"training", training}, {"trainset", training},
      {"dev", development},       {"devel", development}, {"development", development},
      {"val", validation},        {"valid", validation},  {"validate", validation},
      {"validation", validation}, {"eval", evaluation},   {"evaluate", evaluation},
      {"evaluation", evaluation}, {"test", test},         {"testing", test},
      {"testset", test},          {"holdout", test},      {"heldout", test}};
  const auto found = parts.find(lower_case(word));
  return found == parts.end() ? none : found->second;
}

Part part_of_name(const std::string& name) {
  Part found = Part::none;
  for (const std::string& word : words_in(name)) {
    const Part part = part_of_word(word);
    if (part == Part::none) continue;
    if (found != Part::none && found != part) return Part::none;  // such as "train_test"
    found = part;
  }
  return found;
}

Part part_of_flag_heading(const std::string& heading) {
  static const Words fillers = words_of("is in for use used as set data split flag");
  Words words = words_in(heading);
  std::erase_if(words, [](const std::string& word) { return contains(fillers, word); });
  return part_of_word(joined(words));
}

bool is_wrapper(const std::string& name) {
  static const Words wrappers = words_of("audio audios wav wavs data dataset clips sound sounds recordings files");
  return contains(wrappers, lower_case(name));
}

std::string fold_of_name(const std::string& name) {
  const std::string text = joined(words_in(name));
  const std::string prefix = "fold";
  const bool fits = text.starts_with(prefix) && text.size() > prefix.size() &&
                    text.find_first_not_of("0123456789", prefix.size()) == std::string::npos;
  return fits ? plain_name(text.substr(prefix.size())) : "";
}

}  // namespace sonoflow
