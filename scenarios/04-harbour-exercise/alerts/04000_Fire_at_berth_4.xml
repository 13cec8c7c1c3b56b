<?xml version="1.0" encoding="UTF-8"?>
<alert id="ember-quay-4" status="Exercise">
  <sent>2025-06-12T09:00:04.000Z</sent>
  <severity>Severe</severity>
  <text>Fire on a coaster at berth 4</text>
</alert>
