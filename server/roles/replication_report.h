// What INFO says of a node's role, its stream, its primary and its replicas.
#pragma once

namespace mayfly {

class Info;
class Node;

void report_replication(Node& node, Info& info);

}  // namespace mayfly
