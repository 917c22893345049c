# Loaded through RUBYOPT in a lane. It gives Active Record the lane's databases in place of those in database.yml.
#
# LANE_DATABASES says what to change for each name. A database that it does not list cannot connect.
module CcamLane
  KEYS = { "name" => :database, "host" => :host, "port" => :port, "user" => :username, "password" => :password }.freeze
  NOWHERE = { "name" => "ccam_none", "host" => "not-in-project.ccam.invalid" }.freeze

  def configuration_hash
    config = super
    name = config[:database].to_s
    return config if name.empty? || config[:adapter].to_s.include?("sqlite")

    # Not before now, since Bundler must choose the version of json.
    require "json"
    changes = JSON.parse(ENV.fetch("LANE_DATABASES"))
    # The file may build a name from a variable that the lane has moved already.
    former, moved = changes.find { |_, it| it["name"].start_with?("ccam_") && name.include?(it["name"]) }
    change = changes.fetch(moved ? name.sub(moved["name"], former) : name, name.include?("ccam_") ? {} : NOWHERE)
    config.merge(change.transform_keys(KEYS)).freeze
  end
end

if ENV.key?("LANE_DATABASES")
  TracePoint.new(:end) do |point|
    next unless Module.instance_method(:name).bind_call(point.self) == "ActiveRecord::DatabaseConfigurations::HashConfig"

    point.self.prepend(CcamLane)
    point.disable
  end.enable
end
