<?xml version="1.0" encoding="UTF-8"?>
<alert id="ember-quay-0" status="Exercise">
  <sent>2025-06-12T09:00:00.000Z</sent>
  <severity>Minor</severity>
  <text>Radio check on the exercise channel</text>
</alert>
