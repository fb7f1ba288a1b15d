// The words for states, values and places that all reports share.
#pragma once

#include <string>
#include <vector>

#include "reader/report/page.h"
#include "reader/verdict/verdict.h"

namespace opscope::reader {

const char* NameOf(State state);
const char* NameOf(Outcome outcome);
const char* NameOf(pb::Birth birth);
const char* NameOf(judge::Fate harm);

std::string Number(double number);         // Four significant digits.
std::string KindOf(const Value& value);    // "NaN", "+Inf", "NaN and Inf"
std::string TypeOf(const Value& value);    // "float32[4, 3]"
std::string CountsOf(const Value& value);  // "2 NaN, 1 -Inf"; empty if it is finite.
std::string RangeOf(const Value& value);   // "-1.5 to 3, mean 0.2"; empty if it is not known.
Span HealthOf(const Value& value);         // "2 NaN; the rest -1.5 to 3, mean 0.2"
std::string OpName(const Op& op);          // `Log`, `Check "residual"`
void AppendTypeAndHealth(const Value& value, std::string& text);
std::string PlaceOf(const Sighting& sighting, bool whole_path);

// What makes the last op of the way a fault: `reached the check "residual"`.
std::string SymptomOf(const Fault& fault, State state);
std::string SinkOf(const Sighting& symptom);

// What follows the outcome's name. For an origin "NaN born in ", which the op's name completes.
std::string HeadlineOf(const Verdict& verdict);
std::vector<std::string> RemarksOnLine(const Op& op);
// What is known of the birth, and last what the value came to.
std::vector<std::string> RemarksOn(const Fault& fault, State state);

// "log(-0.25) at [5, 2]", or only the place if the operands are not known. May be empty.
std::string ElementOf(const Origin& origin);
// A package's file from the package's name on.
std::string InnerPlaceOf(frames::Frame frame);

}  // namespace opscope::reader
