// What the folders round a recording say: its class, its fold, and the part of the data that it is in.
#pragma once

#include <set>

#include "engine/data/annotations.hpp"

namespace sonoflow {

struct FolderClasses {
  std::map<std::string, std::string> by_path;  // of the recordings that have a class folder
  std::size_t count = 0;                       // of the classes
  std::string doubt;                           // if the folders inside them may as well be the classes
  std::set<std::string> inner_names;           // of those folders, if every recording lies in one
  Index inner_level = 0;                       // their depth, as --class-level counts it
};

/// A recording's class is its first folder below `root` that is no part, fold or mere wrapper such as audio/.
/// With a `level` from 1, it is the folder at that depth.
FolderClasses classes_of_folders(const fs::path& root, const std::vector<std::string>& audio, int level);

/// Warns that the folders inside the class folders may be the classes, since north/owl and south/wren look just like
/// owl/monday and wren/friday. Throws if there is only one class to train on without them.
void doubt_inner_folders(const FolderClasses& classes, const fs::path& root, const DataRequest& options,
                         Findings& findings);

/// Gives a part or fold to the rows that have none, from folders such as train/ and test/, or fold1/ and fold2/.
/// Throws if other folders stand beside train/ and test/.
void divide_by_folders(Annotations& data, const fs::path& root, const DataRequest& options);

}  // namespace sonoflow
