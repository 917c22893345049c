# Mix loads this in a lane, through MIX_EXS. It loads the project, and moves the addresses in the project's config.
#
# LANE_DATABASES says what to change for each name. A database that it does not list cannot connect.
defmodule CcamLane do
  @nowhere [database: "ccam_none", hostname: "not-in-project.ccam.invalid"]
  @keys %{"name" => :database, "host" => :hostname, "port" => :port, "user" => :username, "password" => :password}

  # The first task reads config.exs, and the second runtime.exs.
  def follow_config(aliases) do
    Enum.reduce([:loadconfig, :"app.config"], aliases, fn task, aliases ->
      steps = List.wrap(Keyword.get(aliases, task, Atom.to_string(task)))
      Keyword.put(aliases, task, steps ++ [fn _arguments -> move() end])
    end)
  end

  defp move do
    settings =
      for app <- List.wrap(Mix.Project.config()[:app]) ++ Map.keys(Mix.Project.apps_paths() || %{}),
          {key, config} <- Application.get_all_env(app),
          Keyword.keyword?(config),
          do: {app, key, config}

    changes = changes(System.get_env("LANE_DATABASES", "{}"))

    settings =
      for {app, key, config} <- settings do
        moved = move_database(config, changes)
        if moved != config, do: Application.put_env(app, key, moved, persistent: true)
        {app, key, moved}
      end

    endpoints = Enum.filter(settings, fn {_, key, config} -> inspect(key) =~ "Endpoint" and is_list(config[:http]) end)

    with port when port != nil <- System.get_env("LANE_PHOENIX_PORT"),
         {app, key, config} <- Enum.min_by(endpoints, &elem(&1, 2)[:http][:port], fn -> nil end) do
      Application.put_env(app, key, put_in(config[:http][:port], String.to_integer(port)), persistent: true)
    end
  end

  defp move_database(config, changes) do
    is_sql = is_binary(config[:url]) and config[:url] =~ ~r/^(ecto|postgres|postgresql|mysql):/
    url = URI.parse(if is_sql, do: config[:url], else: "")
    name = if url.path, do: URI.decode(String.trim_leading(url.path, "/")), else: config[:database]

    # The lane has seen to its variables already, and a SQLite file lies in the lane.
    is_from_variable = is_sql and config[:url] in Map.values(System.get_env())
    is_left = &String.contains?(&1, ["ccam_", "/", ":memory:", ".db", ".sqlite"])

    if is_binary(name) and not is_from_variable and not is_left.(name) do
      change = Map.get(changes, name, @nowhere)
      config = if change[:hostname], do: Keyword.drop(config, [:socket, :socket_dir, :endpoints]), else: config
      config |> take_apart(url) |> Keyword.merge(change)
    else
      config
    end
  end

  # Ecto lays a URL over the other keys, so it keeps only its options.
  defp take_apart(config, %URI{path: nil}), do: config

  defp take_apart(config, url) do
    login = Enum.zip([:username, :password], String.split(url.userinfo || "", ":", parts: 2, trim: true))
    login = for {key, value} <- login, do: {key, URI.decode(value)}
    options = for {key, value} <- URI.decode_query(url.query || ""), do: {String.to_atom(key), option(value)}
    server = Enum.filter([hostname: url.host, port: url.port], &(elem(&1, 1) not in [nil, ""]))
    config |> Keyword.delete(:url) |> Keyword.merge(server ++ login ++ options)
  end

  defp option("true"), do: true
  defp option("false"), do: false
  defp option(text), do: if(text =~ ~r/^\d+$/, do: String.to_integer(text), else: text)

  # Elixir reads JSON only from 1.18 on, and the project's packages are not loaded yet.
  defp changes(json) do
    text = ~S/"(?:\\.|[^"\\])*"/

    for [_, name, fields] <- Regex.scan(~r/(#{text}):\{((?:#{text}|[^"}])*)\}/, json), into: %{} do
      fields = Regex.scan(~r/"(\w+)":(#{text}|\d+)/, fields)
      {literal(name), for([_, key, value] <- fields, do: {@keys[key], literal(value)})}
    end
  end

  defp literal("\"" <> rest), do: rest |> binary_part(0, byte_size(rest) - 1) |> Macro.unescape_string()
  defp literal(digits), do: String.to_integer(digits)
end

# Some tasks, such as `mix new`, need no project.
if File.regular?("mix.exs") do
  Code.compile_file("mix.exs")
  Mix.ProjectStack.merge_config(aliases: CcamLane.follow_config(Mix.Project.config()[:aliases]))
end
