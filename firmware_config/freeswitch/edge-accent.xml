<!--
  Streams the agent's side of a call to edge-accent, with mod_audio_stream.
  NOT TESTED with FreeSWITCH: it follows the module's README, and the tests imitate its messages.

  Put this in dialplan/default/, and change the expression to your agents' extensions.
  `nolocal:` runs the command on the called leg, and `mono` sends only what that leg says.
  With mod_audio_fork, the command is `uuid_audio_fork`, with the same arguments.
-->
<include>
  <extension name="edge-accent" continue="true">
    <condition field="destination_number" expression="^(10\d\d)$">
      <action application="export"
              data="nolocal:api_on_answer=uuid_audio_stream \${uuid} start ws://127.0.0.1:9093/?agent=$1&amp;call=\${uuid}&amp;rate=8000 mono 8k"/>
    </condition>
  </extension>
</include>
