// Each view attaches itself to the page as it is imported.

import "./blank.js";
import "./deck/selection.js";
import "./deck/timeline.js";
import "./deck/transport.js";
import "./header.js";
import "./keys.js";
import "./map/map.js";
import "./messages/list.js";
import "./messages/payload.js";
import "./plays.js";
import "./plot.js";
import "./runs.js";
import "./sessions.js";
import { connect, takeTokenFromLink } from "./connection.js";

takeTokenFromLink();
connect();
