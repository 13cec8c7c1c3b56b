// Each view attaches itself to the page as it is imported.

import "./blank.js";
import "./header.js";
import "./keys.js";
import "./map.js";
import "./messages.js";
import "./payload.js";
import "./runs.js";
import "./sessions.js";
import "./timeline.js";
import "./transport.js";
import { connect, takeTokenFromLink } from "./connection.js";

takeTokenFromLink();
connect();
